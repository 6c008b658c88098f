// With the README's server as run_echo_server, this is a plugin for plugin_host.c.

#include <array>

int run_echo_server();

// More thread-local storage than glibc reserves for modules that require static TLS.
thread_local std::array<char, 64 * 1024> thread_buffer;

extern "C" int run_plugin() { return thread_buffer[0] + run_echo_server(); }
