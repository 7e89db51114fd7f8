# The decoder's development tools: see docs/decoder.md. The tests use the second.
foreach(tool sample compare)
    add_executable(forms_${tool} EXCLUDE_FROM_ALL scripts/forms/${tool}.c)
    target_link_libraries(forms_${tool} PRIVATE cuwhy_core)
endforeach()
if(CUWHY_TESTS)
    set_target_properties(forms_compare PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()
