# Each tests/unit/NAME.c becomes the cmocka program unit/NAME, which tests/test_unit.py runs.
find_library(cmocka_LIBRARY cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(unit_${name} ${source})
    set_target_properties(unit_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY unit)
    target_link_libraries(unit_${name} PRIVATE cuwhy_core ${cmocka_LIBRARY})
endforeach()
target_sources(unit_tally_test PRIVATE src/inject/tally.c src/inject/origin.c)
target_include_directories(unit_occupancy_test SYSTEM BEFORE PRIVATE build/cuda-newest/nvidia/cu13/include)

add_executable(ptx_probe tests/ptx_probe.c)
target_link_libraries(ptx_probe PRIVATE cuwhy_core)
add_executable(observed_probe tests/observed_probe.c)
target_link_libraries(observed_probe PRIVATE cuwhy_core)
add_executable(experiment_probe tests/experiment_probe.c)
target_link_libraries(experiment_probe PRIVATE cuwhy_core)
