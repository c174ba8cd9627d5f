# What `cmake --install` and CPack put in place. No installed file names its prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS glia_command glia_core glia_full glia_core_shared glia_glia_shared)
foreach(module cuda mpi)
  if(TARGET glia_${module})
    install(TARGETS glia_${module} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${module})
  endif()
endforeach()
install(DIRECTORY include/glia TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# ---- pkg-config and CMake package files. The system libraries are named by their flags, so that a program that links
# the shared libraries needs none of their headers.

function(glia_link_flags archive result)
  get_target_property(libraries ${archive} LINK_LIBRARIES)
  set(flags)
  foreach(library ${libraries})
    if(library MATCHES "^PkgConfig::(.*)")
      list(APPEND flags ${${CMAKE_MATCH_1}_LDFLAGS})
    elseif(NOT TARGET ${library} AND library MATCHES "^(.*/lib)?([a-z][^/.]*)[.a-z]*$")
      list(APPEND flags -l${CMAKE_MATCH_2})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES flags)
  set(${result} ${flags} -pthread PARENT_SCOPE)
endfunction()
glia_link_flags(glia_core glia_core_flags)
glia_link_flags(glia_full glia_full_flags)

function(glia_pkg_config name description)
  list(JOIN ARGN " " private_flags)
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(packaging/glia.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
glia_pkg_config(glia "${PROJECT_DESCRIPTION}" -lglia-core ${glia_full_flags} ${glia_core_flags})
glia_pkg_config(glia-core "Predict from memory with a trained glia model" ${glia_core_flags})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/glia)
configure_package_config_file(packaging/glia-config.cmake.in ${generated}/glia-config.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${generated}/glia-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/glia-config.cmake ${generated}/glia-config-version.cmake DESTINATION ${package_folder})

# ---- The manual page and shell completion, which the command writes from its option table.

function(glia_install_output file destination)
  add_custom_command(OUTPUT ${generated}/${file} COMMAND glia_command ${ARGN} > ${generated}/${file}
                     DEPENDS glia_command COMMENT "Writing ${file}")
  add_custom_target(glia_write_${file} ALL DEPENDS ${generated}/${file})
  install(FILES ${generated}/${file} DESTINATION ${destination})
endfunction()
if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
  glia_install_output(glia.1 ${CMAKE_INSTALL_MANDIR}/man1 help --man)
  glia_install_output(glia ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  glia_install_output(_glia ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completion zsh)
  glia_install_output(glia.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()

# ---- The Debian package.

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The glia developers" CACHE STRING "The maintainer of the Debian package")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The glia command, and the C libraries and headers behind it.")
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # These are loaded on demand, so dpkg-shlibdeps cannot see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "liblapacke, liblinear4, libcurl4 | libcurl3-gnutls, ca-certificates")
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} glia Unspecified /) # all but the modules
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
