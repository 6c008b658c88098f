"""Tests tools/api_reference on source trees with one header."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
BASE_HEADER = """
class Base {
  /// Returns the inherited size.
  int get_size() const { return 0; }
  void reset();
};
"""


def generate_reference(code: str, path: str = "runtime/a.h") -> tuple[int, str, str]:
    """Returns the exit status, the errors and the HTML for `code` in the namespace evco."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(ROOT / "tools", root / "tools")
        for name in ("docs", "net", "runtime/detail"):
            (root / name).mkdir(parents=True)
        shutil.copy(ROOT / "docs/Doxyfile", root / "docs")
        (root / "docs/api_reference.dox").touch()
        (root / "version.h").touch()
        (root / "evco.h").write_text("/// Text.\nnamespace evco {}\n")
        (root / "runtime/detail/base.h").write_text(BASE_HEADER)
        (root / path).write_text(f"namespace evco {{\n{code}\n}}\n")
        command = root / "tools/api_reference"
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        pages = Path(result.stdout.strip()).parent.glob("*.html")
        return result.returncode, result.stderr, "".join(page.read_text("utf-8") for page in pages)


class ApiReferenceTest(unittest.TestCase):
    def test_documented_header_passes(self) -> None:
        status, errors, html = generate_reference("""
            /// Holds a value.
            class Box {
             public:
              Box();
              Box(Box&& other);
              Box& operator=(const Box& other);
              ~Box();
              /// Returns the stored value.
              int& get();
              const int& get() const;
             private:
              struct Hidden { int hidden_field; };
              int hidden_;
            };
            namespace detail { struct HiddenType {}; void hidden_function(); }""")
        self.assertEqual((status, errors), (0, ""))
        self.assertIn("Returns the stored value", html)
        self.assertIn("runtime/a.h", html)
        self.assertNotIn("hidden_f", html)

    def test_detail_directory_is_excluded(self) -> None:
        self.assertEqual(generate_reference("void run();", "runtime/detail/a.h")[:2], (0, ""))

    def test_undocumented_name_fails(self) -> None:
        for code, expected_name in [
            ("void run();", "evco::run"),
            ("// Not a documentation comment.\nstruct Box {};", "evco::Box"),
            ("template <typename T> concept Small = true;", "evco::Small"),
            ("using Count = int;", "evco::Count"),
            ("#define EVCO_RUN 1", "EVCO_RUN"),
            ("/// Text.\nenum class Mode { kFast };", "evco::Mode::kFast"),
            ("/// Text.\nstruct Box { int size; };", "evco::Box::size"),
            ("/// Text.\nstruct Box { explicit Box(int size); };", "evco::Box::Box"),
            ("/// Text.\nclass Box { protected: void run(); };", "evco::Box::run"),
        ]:
            with self.subTest(code=code):
                status, errors, _ = generate_reference(code)
                self.assertEqual(status, 1)
                self.assertRegex(
                    errors, rf"^runtime/a\.h:\d+: {expected_name} has no /// comment\n$"
                )

    def test_member_of_detail_base_has_comment_of_base(self) -> None:
        status, errors, html = generate_reference("""\n#include <evco/runtime/detail/base.h>
            /// Text.
            struct Box : private detail::Base {
              using detail::Base::get_size;
              using detail::Base::reset;
            };""")
        self.assertIn("Returns the inherited size", html)
        self.assertEqual(
            (status, errors), (1, "runtime/a.h:7: evco::Box::reset has no /// comment\n")
        )

    def test_doxygen_warning_fails(self) -> None:
        status, errors, _ = generate_reference("/// See \\ref missing.\nvoid run();")
        self.assertEqual(status, 1)
        self.assertIn("missing", errors)
