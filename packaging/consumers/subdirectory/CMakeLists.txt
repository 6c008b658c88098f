cmake_minimum_required(VERSION 4.4)
project(echo CXX)

add_subdirectory(evco)

add_executable(echo echo.cc)
target_link_libraries(echo PRIVATE evco::evco)
