#include "data/decoders/decoder.h"

#include <string.h>
#include <webp/demux.h>

/* To the animation decoder, a still is an animation of one frame. */
static bool read_first_frame(const WebPData *data, const image *picture, glia_error *error) {
    WebPAnimDecoder *frames = WebPAnimDecoderNew(data, NULL);
    uint8_t *rgba;
    int timestamp;
    bool ok = frames && WebPAnimDecoderGetNext(frames, &rgba, &timestamp);
    if (ok)
        memcpy(picture->pixels, rgba, image_bytes(picture));
    WebPAnimDecoderDelete(frames);
    return ok || fail_damaged(error, "WebP", "its pixels do not decode");
}

bool glia_decode_webp(decoding *job, glia_error *error) {
    WebPData data = {job->bytes, job->size};
    WebPDemuxState state;
    WebPDemuxer *file = WebPDemuxPartial(&data, &state);
    WebPChunkIterator exif;
    bool ok = state == WEBP_DEMUX_PARSE_ERROR ? fail_damaged(error, "WebP", "its chunks make no sense")
              : state != WEBP_DEMUX_DONE      ? fail_truncated(error, "WebP")
                                              : begin_picture(job, WebPDemuxGetI(file, WEBP_FF_CANVAS_WIDTH),
                                                              WebPDemuxGetI(file, WEBP_FF_CANVAS_HEIGHT), 4, 8, error);
    if (ok && WebPDemuxGetChunk(file, "EXIF", 1, &exif)) {
        job->orientation = glia_exif_orientation(exif.chunk.bytes, exif.chunk.size);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(file);
    return ok && (job->header_only || read_first_frame(&data, &job->picture, error));
}
