# In the build's folder `recorded`: the stand-in for the driver and CUPTI, and the program that the tests watch.
set(CMAKE_SKIP_BUILD_RPATH ON) # the program takes the real driver unless LD_LIBRARY_PATH names the stand-in
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/recorded)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/recorded)

add_library(stand_in_core OBJECT driver.c cupti.c graphs.c streams.c recording.c cubin.c)
set_target_properties(stand_in_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(stand_in_core PUBLIC ${CMAKE_DL_LIBS} pthread)

# The old one is as CUDA 12.4, without a range profiler.
add_library(stand_in SHARED ranges.c)
add_library(old_stand_in SHARED)
target_include_directories(stand_in PRIVATE c_headers)
target_link_libraries(stand_in PRIVATE stand_in_core)
target_link_libraries(old_stand_in PRIVATE stand_in_core)
set_target_properties(stand_in old_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(old_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/recorded/old)

add_executable(program program.c)
target_link_libraries(program PRIVATE stand_in)
add_executable(scripted scripted.c)
target_link_libraries(scripted PRIVATE stand_in pthread)

# It prints a log of events.
add_executable(events_probe events_probe.c)
set_target_properties(events_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(events_probe PRIVATE cuwhy_core)

# cuwhy itself, with the recorder between it and the driver. It lies beside the injected library, to find that.
add_executable(cuwhy_recording ${PROJECT_SOURCE_DIR}/src/cli/main.c recorder.c cubin.c)
set_target_properties(cuwhy_recording PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cuwhy_recording PRIVATE cuwhy_core)
target_link_options(cuwhy_recording PRIVATE LINKER:--wrap=dlsym)
