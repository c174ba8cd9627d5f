#include "support/objects.h"

#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

static bool covers(const int *box, bool round, int x, int y) {
    double across = (2.0 * x + 1 - box[0] - box[2]) / (box[2] - box[0]),
           down = (2.0 * y + 1 - box[1] - box[3]) / (box[3] - box[1]);
    return round ? across * across + down * down < 1 : fabs(across) < 1 && fabs(down) < 1;
}

/* Each object keeps to one half of the picture. */
void make_scene(scene *s, uint64_t key) {
    random_stream random = {key};
    int swapped = (int)random_below(&random, 2);
    for (int i = 0; i < SCENE_OBJECTS; i++) {
        int width = 20 + (int)random_below(&random, 20), height = 20 + (int)random_below(&random, 20),
            *box = s->boxes[i];
        box[0] = (i ^ swapped) * SCENE_WIDTH / 2 + (int)random_below(&random, (uint64_t)(SCENE_WIDTH / 2 - width));
        box[1] = (int)random_below(&random, (uint64_t)(SCENE_HEIGHT - height));
        box[2] = box[0] + width;
        box[3] = box[1] + height;
    }
    for (int y = 0; y < SCENE_HEIGHT; y++)
        for (int x = 0; x < SCENE_WIDTH; x++)
            for (int c = 0; c < 3; c++) {
                bool lit = c != 1 && covers(s->boxes[c / 2], c == 2, x, y);
                s->pixels[y][x][c] = (uint8_t)(30 + random_below(&random, 40) + (lit ? 150 : 0));
            }
}

static FILE *create(const char *format, const char *folder, int number) {
    char path[512];
    snprintf(path, sizeof path, format, folder, number);
    FILE *file = fopen(scratch_text(path, ""), "wb");
    assert_non_null(file);
    return file;
}

static void write_voc(const char *folder, int number, const scene *s) {
    FILE *file = create("%s/notes/%d.xml", folder, number);
    fputs("<annotation>\n", file);
    for (int i = SCENE_OBJECTS; i-- > 0;)
        fprintf(file,
                "<object><name>%s</name><bndbox><xmin>%d</xmin><ymin>%d</ymin><xmax>%d</xmax><ymax>%d</ymax></bndbox></"
                "object>\n",
                i ? "disc" : "block", s->boxes[i][0], s->boxes[i][1], s->boxes[i][2], s->boxes[i][3]);
    fputs("</annotation>\n", file);
    fclose(file);
}

static void write_yolo(const char *folder, int number, const scene *s) {
    FILE *file = create("%s/labels/%d.txt", folder, number);
    for (int i = SCENE_OBJECTS; i-- > 0;) {
        const int *b = s->boxes[i];
        fprintf(file, "%d %.6f %.6f %.6f %.6f\n", i, (b[0] + b[2]) / 2.0 / SCENE_WIDTH,
                (b[1] + b[3]) / 2.0 / SCENE_HEIGHT, (double)(b[2] - b[0]) / SCENE_WIDTH,
                (double)(b[3] - b[1]) / SCENE_HEIGHT);
    }
    fclose(file);
}

static void write_coco_object(FILE *file, int number, int index, const int *b) {
    int corners = index ? 16 : 4, width = b[2] - b[0], height = b[3] - b[1];
    fprintf(file, "{\"image_id\":%d,\"category_id\":%d,\"bbox\":[%d,%d,%d,%d],\"segmentation\":[[", number + 100,
            index ? 7 : 3, b[0], b[1], width, height);
    for (int i = 0; i < corners; i++) {
        double angle = 2 * M_PI * (i + 0.5) / corners, reach = index ? 1 : M_SQRT2;
        fprintf(file, "%s%.2f,%.2f", i ? "," : "", b[0] + width * (1 + reach * cos(angle)) / 2,
                b[1] + height * (1 + reach * sin(angle)) / 2);
    }
    fputs("]]}", file);
}

static void write_coco(const char *folder, int first, int count) {
    FILE *file = create("%s/labels-%d.json", folder, first);
    fputs("{\"categories\":[{\"id\":3,\"name\":\"block\"},{\"id\":7,\"name\":\"disc\"}],\n\"images\":[", file);
    for (int n = first; n < first + count; n++)
        fprintf(file, "%s{\"id\":%d,\"file_name\":\"%d.ppm\"}", n > first ? "," : "", n + 100, n);
    fputs("],\n\"annotations\":[", file);
    for (int n = first; n < first + count; n++) {
        scene s;
        make_scene(&s, (uint64_t)n);
        for (int i = SCENE_OBJECTS; i-- > 0;) {
            write_coco_object(file, n, i, s.boxes[i]);
            fputs(i || n + 1 < first + count ? ",\n" : "]}\n", file);
        }
    }
    fclose(file);
}

void write_scenes(const char *folder, scene_format format, int first, int count) {
    for (int n = first; n < first + count; n++) {
        scene s;
        make_scene(&s, (uint64_t)n);
        FILE *file = create("%s/images/%d.ppm", folder, n);
        fprintf(file, "P6 %d %d 255\n", SCENE_WIDTH, SCENE_HEIGHT);
        fwrite(s.pixels, 1, sizeof s.pixels, file);
        fclose(file);
        if (format != SCENES_COCO)
            (format == SCENES_VOC ? write_voc : write_yolo)(folder, n, &s);
    }
    if (format == SCENES_COCO)
        write_coco(folder, first, count);
    if (format == SCENES_YOLO) {
        FILE *names = create("%s/%d.names", folder, -first - 1);
        fputs("block\ndisc\n", names);
        fclose(names);
    }
}
