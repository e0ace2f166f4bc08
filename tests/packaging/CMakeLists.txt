# A sanitized library needs its run-time, so it is not the one that gets shipped.
if(NOT XFER_INSTALL OR CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES "-fsanitize")
  return()
endif()

# Never built: it gives the linters the program's flags.
add_executable(packaging_consumer EXCLUDE_FROM_ALL consumer/main.c)
target_link_libraries(packaging_consumer PRIVATE xfer::xfer)

set(environment
    SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} WORK=${CMAKE_CURRENT_BINARY_DIR}/work
    BINDIR=${CMAKE_INSTALL_BINDIR} LIBDIR=${CMAKE_INSTALL_LIBDIR}
    INCLUDEDIR=${CMAKE_INSTALL_INCLUDEDIR} VERSION=${PROJECT_VERSION}
    CC=${CMAKE_C_COMPILER} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
    PKG_CONFIG=${PKG_CONFIG_EXECUTABLE})

# Each is a function in check.sh.
set(installed pkg_config_shared pkg_config_static find_package headers exports dependencies)
if(XFER_BUILD_TOOLS)
  list(APPEND installed tool)
  set(packages deb tar_gz)
endif()
foreach(check IN ITEMS install ${installed} ${packages} add_subdirectory fetch_content)
  add_test(NAME packaging.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check})
  set_tests_properties(packaging.${check} PROPERTIES LABELS packaging TIMEOUT 300
                       ENVIRONMENT "${environment}")
endforeach()

list(TRANSFORM installed PREPEND packaging.)
set_tests_properties(packaging.install PROPERTIES FIXTURES_SETUP moved_install)
set_tests_properties(${installed} PROPERTIES FIXTURES_REQUIRED moved_install)
