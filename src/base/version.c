#include <glia/base.h>

const char *glia_version(void) {
    return GLIA_VERSION;
}
