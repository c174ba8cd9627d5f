glia_sources(catalogue.c network.c recipe.c)
glia_sources(image/parts.c image/alexnet.c image/convnet.c image/densenet.c image/googlenet.c image/lenet.c
             image/mobilenet.c image/nin.c image/resnet.c image/vgg.c image/xception.c)
glia_sources(segment/parts.c segment/deeplab.c segment/fcn.c segment/segnet.c segment/unet.c)
glia_sources(table/linear.c table/mlp.c)
glia_sources(detect/parts.c detect/rcnn.c detect/ssd.c detect/yolo.c)
glia_sources(text/parts.c text/classifiers.c text/taggers.c text/vectors.c)
glia_sources(reading/readers.c reading/wavenet.c)
glia_sources(match/two_channel.c match/vectors.c)
