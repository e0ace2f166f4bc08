# The pure parts of core, through their internal headers and with no device.
foreach(subject cpu_copy hazards heap layout movers overlap plan)
  add_executable(unit_${subject} ${subject}.c)
  target_link_libraries(unit_${subject} PRIVATE xfer::xfer_static xfer_driver_headers
                                                PkgConfig::cmocka)
  target_compile_options(unit_${subject} PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
  add_test(NAME unit.${subject} COMMAND unit_${subject})
  set_tests_properties(unit.${subject} PROPERTIES LABELS unit)
endforeach()
