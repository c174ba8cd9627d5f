/* Stands in for download.c in a build without libcurl. */
#include "base/error.h"
#include "data/hub/download.h"

bool glia_hub_request(const hub_request *request, hub_reply *reply, glia_error *error) {
    (void)request;
    *reply = (hub_reply){0};
    return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "this glia was built with GLIA_DOWNLOADS=OFF");
}
