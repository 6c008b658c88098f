// Line decoding, text sanitization, commands and names of chat_server.

#include <evco/examples/chat/line_decoder.h>
#include <evco/examples/chat/name.h>
#include <evco/examples/chat/protocol.h>
#include <evco/tests/examples/repeat_text.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {
namespace {

using namespace std::string_literals;
using chat::CommandError;
using chat::LineDecoder;
using chat::Name;
using chat::parse_request;
using Kind = chat::Request::Kind;
using Lines = std::vector<std::string>;

/// Returns the lines of `input`, with other events in angle brackets.
Lines decode_in_chunks(std::string_view input, std::size_t chunk_size) {
  LineDecoder decoder;
  Lines events;
  for (std::size_t offset = 0; offset < input.size(); offset += chunk_size) {
    for (std::string_view chunk = input.substr(offset, chunk_size); !chunk.empty();) {
      const LineDecoder::Event event = decoder.decode(chunk);
      if (event == LineDecoder::Event::kLine) events.push_back(decoder.take_line());
      if (event == LineDecoder::Event::kTimingMark) events.emplace_back("<timing mark>");
      if (event == LineDecoder::Event::kLineTooLong) return {"<too long>"};
    }
  }
  return events;
}

/// Also checks that the result is the same for each small chunk size.
Lines decode_lines(const std::string& input) {
  Lines expected = decode_in_chunks(input, input.size());
  for (std::size_t chunk_size = 1; chunk_size <= 4; ++chunk_size) {
    EXPECT_EQ(decode_in_chunks(input, chunk_size), expected) << "chunk_size " << chunk_size;
  }
  return expected;
}

std::string parse_text(const std::string& line) { return parse_request(line).text; }

// Spelled in bytes, because compilers warn about these characters in source code.
const std::string kRightToLeftOverride = {'\xE2', '\x80', '\xAE'};
const std::string kRightToLeftIsolate = {'\xE2', '\x81', '\xA7'};

TEST(ChatText, OrdinaryTextIsUnchanged) {
  for (const char* text : {"hello", "  indented\tand tabbed  ", "naïve café", "שלום", "می\u200Cروم",
                           "👩\u200D👧 ❤\uFE0F", "* not a notice", "a: b /quit", "\U0010FFFF"}) {
    EXPECT_EQ(parse_text(text), text);
  }
}

TEST(ChatText, ControlCharactersAreReplaced) {
  for (char control = 0; control < ' '; ++control) {
    if (control == '\b') continue;
    EXPECT_EQ(parse_text("a"s + control + "b"), control == '\t' ? "a\tb" : "a\uFFFDb") << +control;
  }
  for (const std::string& control : {"\xC2\x80"s, "\xC2\x85"s, "\xC2\x9B"s, "\xC2\x9F"s, "\u2028"s,
                                     "\u2029"s, kRightToLeftOverride}) {
    EXPECT_EQ(parse_text("a" + control + "b"), "a\uFFFDb");
  }
}

TEST(ChatText, InvalidUtf8BytesAreReplaced) {
  for (const std::string invalid : {"\x9B", "\xE9", "\xC0\x8A", "\xE0\x80\x9B", "\xED\xA0\x80",
                                    "\xF4\x90\x80\x80", "\xE2\x82", "\xFF\xFE", "\xFF\xFF"}) {
    EXPECT_EQ(parse_text("x" + invalid + "y"), "x" + repeat_text("\uFFFD", invalid.size()) + "y");
    EXPECT_EQ(parse_text("x" + invalid), "x" + repeat_text("\uFFFD", invalid.size()));
  }
}

TEST(ChatLineDecoder, EachTerminatorEndsOneLine) {
  EXPECT_EQ(decode_lines("a\nb\r\nc\r\0d\re\r\r\nf\r\0\ng\r"s),
            (Lines{"a", "b", "c", "d", "e", "f", "g"}));
}

TEST(ChatLineDecoder, TelnetNegotiationIsRemoved) {
  EXPECT_EQ(decode_lines("\xFF\xFB\x1F\xFF\xFD\x03hi\xFF\xF1!\r\n"), Lines{"hi!"});
  // Options 10 and 13, and a window of 13 columns and 10 rows, contain line terminators.
  EXPECT_EQ(decode_lines("h\xFF\xFB\n\xFF\xFE\ri\n"), Lines{"hi"});
  EXPECT_EQ(decode_lines("h\xFF\xFA\x1F\0\r\0\n\xFF\xF0i\n"s), Lines{"hi"});
  EXPECT_EQ(decode_lines("\xFF\xFA\x1F\0\xFF\xFF\0\xF0\xFF\xF0hi\n"s), Lines{"hi"});
}

TEST(ChatLineDecoder, IacOutsideCommandIsData) {
  EXPECT_EQ(decode_lines("x\xFF\xFFy\xFFz\xFF\n"), Lines{"x\xFFy\xFFz\xFF"});
}

TEST(ChatLineDecoder, DoTimingMarkIsReportedWithinLine) {
  EXPECT_EQ(decode_lines("h\xFF\xF4\xFF\xFD\x06\xFF\xFB\x06i\n"), (Lines{"<timing mark>", "hi"}));
}

TEST(ChatLineDecoder, TelnetEraseCommandsEditLine) {
  EXPECT_EQ(parse_text(decode_lines("wrong\xFF\xF8ho\xFF\xF7i\n").at(0)), "hi");
}

TEST(ChatLineDecoder, UnterminatedSubnegotiationIsBounded) {
  EXPECT_EQ(decode_lines("\xFF\xFA" + std::string(2000, '\n') + "hi\n"), Lines{"hi"});
}

TEST(ChatLineDecoder, LineOverLimitIsReported) {
  const std::string max_line(LineDecoder::kMaxLineBytes, 'x');
  EXPECT_TRUE(decode_in_chunks(max_line + "\r\n", 5000) == Lines{max_line});
  EXPECT_EQ(decode_in_chunks(max_line + "x\n", 5000), Lines{"<too long>"});
  EXPECT_EQ(decode_in_chunks(max_line + "x", 5000), Lines{"<too long>"});
}

TEST(ChatText, BackspaceErasesPreviousCharacter) {
  EXPECT_EQ(parse_text("helo\blo"), "hello");
  EXPECT_EQ(parse_text("helo\x7Flo"), "hello");
  EXPECT_EQ(parse_text("x你👋\b\by"), "xy");
  EXPECT_EQ(parse_text("xe\u0301\by"), "xy");
  EXPECT_EQ(parse_text("\b\bx\b\b\by"), "y");
  EXPECT_EQ(parse_request("/whi\bo").kind, Kind::kWho);
}

TEST(ChatText, ByteOrderMarkAndBidiDelimitersAreRemoved) {
  const std::string pop_directional_isolate = {'\xE2', '\x81', '\xA9'};
  EXPECT_EQ(parse_text("\uFEFFhi"), "hi");
  EXPECT_EQ(parse_text(kRightToLeftIsolate + "דנה" + pop_directional_isolate + "!"), "דנה!");
}

TEST(ChatText, EscapeSequencesAreRemoved) {
  EXPECT_EQ(parse_text("\x1B[1;32mgreen\x1B[0m\x1B[A\x1B[3~"), "green");
  EXPECT_EQ(parse_text("\x1B\x1B[m[2J\x1B[12"), "\uFFFD[2J\uFFFD[12");
  EXPECT_EQ(parse_text("h\x1BOD\x1B(B\x1B[200~i\x1B[201~\x1B[2 q"), "hi");
  EXPECT_EQ(parse_text("\x1B]0;title\ah\x1B]8;;url\x1B\\i"), "hi");
  EXPECT_EQ(parse_text("\x1B]0;title"), "\uFFFD]0;title");
}

TEST(ChatText, BlankLineIsEmptyRequest) {
  for (const char* blank : {"", " \t ", "\u3000\u00A0\u200B", "x\b"}) {
    EXPECT_EQ(parse_request(blank).kind, Kind::kEmpty);
  }
}

TEST(ChatCommands, AnyCaseAndSpacingIsAccepted) {
  for (const char* line : {"/who", "/WHO", "  /Who \t", "/ who", "/ｗｈｏ", "／who", "\uFEFF/who",
                           "\u3000/who\u00A0"}) {
    EXPECT_EQ(parse_request(line).kind, Kind::kWho) << line;
  }
  EXPECT_EQ(parse_request("/Quit see you").kind, Kind::kQuit);
  EXPECT_EQ(parse_request("/JOIN\t Attic ").kind, Kind::kJoin);
  EXPECT_EQ(parse_text("/JOIN\t Attic "), "Attic");
  EXPECT_EQ(parse_text("／(^o^)＼"), "／(^o^)＼");
  EXPECT_EQ(parse_text("//usr/bin"), "/usr/bin");
  for (const char* invalid : {"/", "/join", "/join  ", "/whoami", "/who else", "/usr/bin"}) {
    EXPECT_THROW(parse_request(invalid), CommandError) << invalid;
  }
}

TEST(ChatNames, AnyScriptIsAccepted) {
  for (const std::string& name :
       {"a"s, "O'Neil-2"s, "a*"s, "李雷"s, "अनिल"s, "❤\uFE0F"s, "#c++"s, "Ọlọ\u0301run"s,
        repeat_text("e\u0301", 32), repeat_text("é", 32)}) {
    EXPECT_EQ(Name(name).text, name);
  }
  EXPECT_EQ(Name("\u00A0 ann\u200B ").text, "ann");
}

TEST(ChatNames, AmbiguousNameThrows) {
  for (const std::string& name : {""s,
                                  "\u200D"s,
                                  "\u3164"s,
                                  "a b"s,
                                  "a\tb"s,
                                  "a\u00A0b"s,
                                  "a\u200Bb"s,
                                  "a\u00ADb"s,
                                  "a:"s,
                                  "a：b"s,
                                  "*a"s,
                                  "＊a"s,
                                  "\u200D*a"s,
                                  "/a"s,
                                  "a\x1B"s,
                                  "caf\xE9"s,
                                  "\u0301a"s,
                                  repeat_text("e\u0301", 33),
                                  "a" + kRightToLeftOverride + "b",
                                  repeat_text("é", 33)}) {
    EXPECT_THROW(Name{name}, CommandError) << name;
  }
}

TEST(ChatNames, EquivalentSpellingsHaveEqualKeys) {
  EXPECT_EQ(Name("ANN").key, Name("ann").key);
  EXPECT_EQ(Name("Ａｎｎ").key, Name("a\u200Dnn").key);
  EXPECT_EQ(Name("ÉMILE").key, Name("émile").key);
  EXPECT_EQ(Name("ΝΙΚΟΣ").key, Name("νικος").key);
  EXPECT_EQ(Name("Jose\u0301").key, Name("JOS\u00C9").key);
  EXPECT_EQ(Name("a\u0323\u0302").key, Name("a\u0302\u0323").key);
  EXPECT_EQ(Name("\u1112\u1161\u11AB").key, Name("\uD55C").key);
  EXPECT_EQ(Name("Strauß").key, Name("STRAUSS").key);
  EXPECT_EQ(Name("ﬁn").key, Name("fin").key);
  EXPECT_EQ(Name("ｶﾞ").key, Name("ガ").key);
  EXPECT_NE(Name("émile").key, Name("emile").key);
}

}  // namespace
}  // namespace evco::test
