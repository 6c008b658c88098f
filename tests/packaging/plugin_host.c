// Usage: plugin_host PLUGIN. Loads the plugin with dlopen and calls its run_plugin function.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  int (*run_plugin)(void) = plugin != NULL ? (int (*)(void))dlsym(plugin, "run_plugin") : NULL;
  if (run_plugin == NULL) {
    fprintf(stderr, "plugin_host: %s\n", argc == 2 ? dlerror() : "PLUGIN is required");
    return 1;
  }
  return run_plugin();
}
