glia_sources(annotations.c coco.c icdar.c reader.c voc.c yolo.c yolo_names.c)
glia_needs(expat)
glia_needs(yaml-0.1)
