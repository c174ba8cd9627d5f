option(GLIA_MEDIA "Read JPEG, PNG, WebP, TIFF, BMP, GIF and audio; IDX and PNM need no media library" ON)
option(GLIA_DOWNLOADS "Download hf:OWNER/NAME; what is already cached needs no library" ON)

glia_core_sources(image_settings.c image.c image_prep.c image_render.c image_resample.c outline.c)
glia_sources(decoders/pnm.c hub/hub.c idx.c image_augment.c image_encode.c image_file.c image_load.c image_set.c notes.c
             pretrained.c split.c walk.c)
glia_needs(zlib)

if(GLIA_MEDIA)
  glia_sources(decoders/exif.c decoders/jpeg.c decoders/png.c decoders/stb.c decoders/tiff.c decoders/webp.c)
  foreach(module libexif libjpeg spng stb libtiff-4 libwebpdemux)
    glia_needs(${module})
  endforeach()
else()
  glia_sources(decoders/absent.c)
endif()

if(GLIA_DOWNLOADS)
  glia_sources(hub/download.c)
  glia_needs(nettle)
  # Only libcurl's headers: the library is loaded when a download starts.
  pkg_check_modules(GLIA_CURL REQUIRED QUIET libcurl)
  target_include_directories(glia_full SYSTEM PRIVATE ${GLIA_CURL_INCLUDE_DIRS})
  target_link_libraries(glia_full PUBLIC ${CMAKE_DL_LIBS})
else()
  glia_sources(hub/absent.c)
endif()

add_subdirectory(boxes)
add_subdirectory(table)
add_subdirectory(masks)
add_subdirectory(text)
add_subdirectory(audio)
add_subdirectory(strips)
