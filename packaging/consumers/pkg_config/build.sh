export PKG_CONFIG_PATH="$EVCO/lib/pkgconfig"
g++ -std=c++20 -O2 echo.cc $(pkg-config --cflags --libs evco) -o echo
