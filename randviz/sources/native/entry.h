// Compiled after the user's file. It tells randviz the type of RANDVIZ_FUNCTION, and calls it so
// that an exception or a failed launch comes back as text.
#include <cxxabi.h>

#include <exception>
#include <string>
#include <typeinfo>
#ifdef _OPENMP
#include <omp.h>
#endif

namespace randviz_entry {
static std::string trouble;

template <auto function, class... Arguments>
const char* guarded(Arguments... arguments) {
    try {
        function(arguments...);
    } catch (const std::exception& error) {
        return (trouble = error.what()).c_str();
    }
#ifdef __CUDACC__
    if (cudaError_t status = cudaGetLastError()) return cudaGetErrorString(status);
#endif
    return nullptr;
}

template <auto function, class Result, class... Arguments>
void* address(Result (*)(Arguments...)) {
    return reinterpret_cast<void*>(&guarded<function, Arguments...>);
}

static constexpr auto function = &::RANDVIZ_FUNCTION;
}  // namespace randviz_entry

#pragma GCC visibility push(default)
extern "C" const char* randviz_type() {
    return abi::__cxa_demangle(typeid(*randviz_entry::function).name(), nullptr, nullptr, nullptr);
}

extern "C" void* randviz_address() {
    return randviz_entry::address<randviz_entry::function>(randviz_entry::function);
}

extern "C" void randviz_set_threads(int count) {
#ifdef _OPENMP
    omp_set_num_threads(count);
#endif
}
#pragma GCC visibility pop
