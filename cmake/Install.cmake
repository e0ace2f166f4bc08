# Every installed file finds the others by relative path, so the prefix can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/xfer)

install(TARGETS xfer xfer_static EXPORT xfer-targets)
install(DIRECTORY include/xfer TYPE INCLUDE)

install(EXPORT xfer-targets NAMESPACE xfer:: DESTINATION ${package_dir})
write_basic_package_version_file(xfer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/xfer-config.cmake ${PROJECT_BINARY_DIR}/xfer-config-version.cmake
        DESTINATION ${package_dir})

function(xfer_relative out path base)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${base})
  set(${out} ${path} PARENT_SCOPE)
endfunction()

xfer_relative(XFER_PC_TO_PREFIX ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
xfer_relative(XFER_PC_LIBDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
xfer_relative(XFER_PC_INCLUDEDIR ${CMAKE_INSTALL_FULL_INCLUDEDIR} ${CMAKE_INSTALL_PREFIX})
configure_file(pkgconfig/xfer.pc.in xfer.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/xfer.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET xfer_tool)
  xfer_relative(bin_to_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
  set_target_properties(xfer_tool PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS xfer_tool)
endif()
