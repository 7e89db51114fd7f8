cmake_minimum_required(VERSION 3.18)
project(cuwhy VERSION 0.1.0 LANGUAGES C)

option(CUWHY_WERROR "Treat compiler warnings as errors" OFF)
option(CUWHY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CUWHY_TESTS "Build the unit tests, which need cmocka" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF)

add_compile_options(-Wall -Wextra)
if(CUWHY_WERROR)
    add_compile_options(-Werror)
endif()
add_compile_definitions(_GNU_SOURCE CUWHY_VERSION="${PROJECT_VERSION}")
include_directories(src)
include(cmake/Toolkit.cmake)

find_package(Threads REQUIRED)
set(libraries Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(name elf zstd lz4 iberty jansson xxhash)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    list(APPEND libraries ${${name}_LIBRARY})
endforeach()

include(cmake/RulePages.cmake)
embed_rule_pages(${PROJECT_BINARY_DIR}/rule_pages.c)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli/main|inject/[^/]*)\\.c$")
add_library(cuwhy_core STATIC ${sources} ${PROJECT_BINARY_DIR}/rule_pages.c)
target_link_libraries(cuwhy_core PUBLIC ${libraries})
if(CUWHY_SANITIZE)
    target_compile_definitions(cuwhy_core PUBLIC CUWHY_SANITIZE)
    target_compile_options(cuwhy_core PUBLIC -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
                                             -fno-omit-frame-pointer)
    target_link_options(cuwhy_core PUBLIC -fsanitize=address,undefined)
endif()

add_executable(cuwhy src/cli/main.c)
target_link_libraries(cuwhy PRIVATE cuwhy_core)

include(cmake/Inject.cmake)

if(CUWHY_TESTS)
    include(cmake/UnitTests.cmake)
endif()
