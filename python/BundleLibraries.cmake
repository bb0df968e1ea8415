# An install script. Copies the libraries that ${program} loads into ${package}/lib, so that a wheel
# runs where no LLVM is installed. The C and C++ libraries stay the system's.

execute_process(COMMAND ldd ${program} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\t\n ]+ => /[^ ]+" libraries "${listing}")
file(MAKE_DIRECTORY ${package}/lib/licenses)
foreach(library IN LISTS libraries)
  string(REPLACE " => " ";" library "${library}")
  list(POP_FRONT library name path)
  if(name MATCHES "^(.*ld-linux.*|lib(c|m|dl|pthread|rt|gcc_s|stdc\\+\\+))\\.so")
    continue()
  endif()
  # A wheel cannot hold symbolic links, so each file goes by the name that is asked for.
  file(REAL_PATH ${path} path)
  file(COPY_FILE ${path} ${package}/lib/${name})
  execute_process(
    COMMAND patchelf --force-rpath --set-rpath $ORIGIN ${package}/lib/${name}
    COMMAND_ERROR_IS_FATAL ANY)

  get_filename_component(file ${path} NAME)
  execute_process(COMMAND dpkg-query --search */${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" owner "${owner}")
  if(owner AND EXISTS /usr/share/doc/${owner}/copyright)
    file(COPY_FILE /usr/share/doc/${owner}/copyright ${package}/lib/licenses/${owner}.txt)
  else()
    message(WARNING "Found no licence for ${name}; add it before you distribute this wheel")
  endif()
endforeach()
