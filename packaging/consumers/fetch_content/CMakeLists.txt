cmake_minimum_required(VERSION 4.4)
project(echo CXX)

include(FetchContent)
FetchContent_Declare(evco GIT_REPOSITORY EVCO_URL GIT_TAG EVCO_COMMIT)
FetchContent_MakeAvailable(evco)

add_executable(echo echo.cc)
target_link_libraries(echo PRIVATE evco::evco)
