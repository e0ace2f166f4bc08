# The pure parts of core, through their internal headers and with no device.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_custom_target(unit_tests)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM subject)
  add_executable(unit_${subject} ${subject}.c)
  target_link_libraries(unit_${subject} PRIVATE xfer::xfer_static xfer_driver_headers
                                                PkgConfig::cmocka)
  target_compile_options(unit_${subject} PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
  add_dependencies(unit_tests unit_${subject})
  add_test(NAME unit.${subject} COMMAND unit_${subject})
  set_tests_properties(unit.${subject} PROPERTIES LABELS unit)
endforeach()
