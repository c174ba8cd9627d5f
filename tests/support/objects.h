/* A tiny detection problem: a red block and a blue disc on grey noise. Use it in a scratch folder. */
#ifndef GLIA_TESTS_OBJECTS_H
#define GLIA_TESTS_OBJECTS_H

#include <stdint.h>

enum { SCENE_WIDTH = 96, SCENE_HEIGHT = 64, SCENE_OBJECTS = 2 };

typedef struct {
    uint8_t pixels[SCENE_HEIGHT][SCENE_WIDTH][3];
    int boxes[SCENE_OBJECTS][4]; /* x1, y1, x2, y2: of the "block", then of the "disc" */
} scene;

void make_scene(scene *s, uint64_t key);

typedef enum { SCENES_VOC, SCENES_COCO, SCENES_YOLO } scene_format;

/* Writes FOLDER/images/N.ppm and their labels, for N from `first`, which is also the key. In COCO, image N has the id
 * N + 100, the classes have the ids 3 and 7, and the objects have polygons. */
void write_scenes(const char *folder, scene_format format, int first, int count);

#endif
