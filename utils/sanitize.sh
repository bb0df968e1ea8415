#!/usr/bin/env bash
# Builds and runs DynTensor under sanitizers. `./dev sanitize` and `./dev fuzz` call this.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

build=$PWD/build-sanitize

# MLIR and Python are not instrumented. Poison that our side of an inline allocator sets would
# never be lifted by theirs, and what they keep until exit would count as leaked.
export ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0:detect_leaks=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1
# Sanitizers do not see generated code, so it checks itself.
export DYNTENSOR_CHECK_BOUNDS=1

configure() {
  local folder=$1
  shift
  [[ -f $folder/build.ninja ]] ||
    CC=${CC:-clang-22} CXX=${CXX:-clang++-22} cmake -S . -B "$folder" -G Ninja \
      -DCMAKE_CXX_FLAGS_RELEASE=-O1 ${MLIR_DIR:+"-DMLIR_DIR=$MLIR_DIR"} "$@" >/dev/null
}

configure_address() {
  configure "$build" -DDYNTENSOR_SANITIZERS=address,undefined -DDYNTENSOR_ENABLE_PYTHON=ON \
    -DPython_EXECUTABLE="$PWD/.venv/bin/python"
  runtime=$(sed -n 's/^DYNTENSOR_SANITIZER_RUNTIME:INTERNAL=//p' "$build/CMakeCache.txt")
}

get_site() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))'; }

# An environment with the instrumented package, which takes all others from .venv.
install_package() {
  .venv/bin/python -m venv --without-pip "$build/venv"
  local site
  site=$(get_site "$build/venv")
  get_site .venv >"$site/development.pth"
  cp -r python/dyntensor "$site"
  cmake --install "$build" --component python --prefix "$site" >/dev/null
}

run_thread() {
  configure "$build-thread" -DDYNTENSOR_SANITIZERS=thread
  cmake --build "$build-thread" --target runtime-stress stream-stress
  "$build-thread/bin/runtime-stress"
  "$build-thread/bin/stream-stress"
}

run_address() {
  configure_address
  cmake --build "$build"
  install_package
  # What is left out tests packaging, or starts programs that are not instrumented.
  LD_PRELOAD=$runtime LIT_FILTER_OUT=Install/ cmake --build "$build" --target check-dyntensor
  LD_PRELOAD=$runtime "$build/venv/bin/python" -m pytest -q --capture=sys \
    --ignore=test/python/test_{cli,deployment,wheel}.py "$@"
}

run_fuzzer() {
  configure_address
  cmake --build "$build" --target fuzz-importer
  mkdir -p "$build/corpus"
  .venv/bin/python utils/write_fuzz_seeds.py "$build/seeds"
  LD_PRELOAD=$runtime "$build/bin/fuzz-importer" -max_total_time=1200 -timeout=25 -max_len=8192 \
    -print_final_stats=1 -artifact_prefix="$build/" "$@" "$build/corpus" "$build/seeds"
}

mode=$1
shift
"run_$mode" "$@"
