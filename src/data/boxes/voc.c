/* Pascal VOC: an XML file for each picture. Its numbers are taken as they stand, as labelling tools write them. */
#include "data/boxes/reader.h"

#include "base/error.h"
#include "data/table/text.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *name;
    double corners[4];
    bool difficult;
    int64_t line;
} voc_object;

typedef struct {
    XML_Parser parser;
    char place[128]; /* the open elements, such as "/annotation/object" */
    int hidden;      /* open elements that did not fit there */
    char text[1024];
    size_t length;
    bool is_voc, out_of_memory;
    char *filename;
    double width, height;
    voc_object *objects;
    size_t count, capacity;
    region memory;
} voc_file;

static bool is_at(const voc_file *f, const char *place) {
    return glia_is_one_of(f->place, strlen(f->place), place);
}

static void open_element(void *user, const XML_Char *name, const XML_Char **attributes) {
    voc_file *f = user;
    size_t used = strlen(f->place);
    (void)attributes;
    f->length = 0;
    if (f->hidden || used + strlen(name) + 2 > sizeof f->place) {
        f->hidden++;
        return;
    }
    stpcpy(stpcpy(f->place + used, "/"), name);
    f->is_voc |= is_at(f, "/annotation");
    if (!is_at(f, "/annotation/object"))
        return;
    if (glia_grow(&f->objects, &f->capacity, f->count + 1, sizeof *f->objects, NULL))
        f->objects[f->count++] =
            (voc_object){NULL, {NAN, NAN, NAN, NAN}, false, (int64_t)XML_GetCurrentLineNumber(f->parser)};
    else
        f->out_of_memory = true;
}

static void add_text(void *user, const XML_Char *text, int length) {
    voc_file *f = user;
    size_t fits = (size_t)min64(length, (int64_t)(sizeof f->text - f->length));
    memcpy(f->text + f->length, text, fits);
    f->length += fits;
}

static void take_value(voc_file *f, const char *text, size_t length) {
    static const char *const corners[] = {"/annotation/object/bndbox/xmin", "/annotation/object/bndbox/ymin",
                                          "/annotation/object/bndbox/xmax", "/annotation/object/bndbox/ymax"};
    voc_object *object = f->count ? &f->objects[f->count - 1] : NULL;
    char **name = is_at(f, "/annotation/filename")                ? &f->filename
                  : object && is_at(f, "/annotation/object/name") ? &object->name
                                                                  : NULL;
    if (name && length)
        f->out_of_memory |= !(*name = glia_region_format(&f->memory, "%.*s", (int)length, text));
    if (is_at(f, "/annotation/size/width"))
        f->width = glia_label_number(text, length);
    if (is_at(f, "/annotation/size/height"))
        f->height = glia_label_number(text, length);
    if (object && is_at(f, "/annotation/object/difficult"))
        object->difficult = glia_is_one_of(text, length, "1 true yes");
    for (size_t i = 0; object && i < COUNT_OF(corners); i++)
        if (is_at(f, corners[i]))
            object->corners[i] = glia_label_number(text, length);
}

static void close_element(void *user, const XML_Char *name) {
    voc_file *f = user;
    const char *text = f->text;
    if (f->hidden) {
        f->hidden--;
        return;
    }
    glia_trim(&text, &f->length);
    take_value(f, text, f->length);
    f->length = 0;
    f->place[strlen(f->place) - strlen(name) - 1] = 0;
}

static bool parse(const reading *r, const char *path, voc_file *f, bool *blank, glia_error *error) {
    text_reader *reader = glia_text_open(path, r->encoding, error);
    bool ok = reader && ((f->parser = XML_ParserCreate("UTF-8")) || glia_fail_memory(error)), formed = true;
    if (ok) {
        XML_SetUserData(f->parser, f);
        XML_SetElementHandler(f->parser, open_element, close_element);
        XML_SetCharacterDataHandler(f->parser, add_text);
    }
    *blank = true;
    for (text_line line; ok && formed && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        formed = XML_Parse(f->parser, line.bytes, (int)line.length, false) && XML_Parse(f->parser, "\n", 1, false);
        glia_trim(&line.bytes, &line.length);
        *blank &= !line.length;
    }
    if (ok && !*blank && !(formed && XML_Parse(f->parser, "", 0, true)))
        ok =
            glia_fail(error, GLIA_ERROR_DATA, "%s:%lu: the XML is damaged: %s", path,
                      (unsigned long)XML_GetCurrentLineNumber(f->parser), XML_ErrorString(XML_GetErrorCode(f->parser)));
    XML_ParserFree(f->parser);
    glia_text_close(reader);
    return ok && (!f->out_of_memory || glia_fail_memory(error));
}

static bool add_object(reading *r, found_picture *found, const voc_object *o, glia_error *error) {
    const double *c = o->corners;
    if (!o->name || isnan(c[0] + c[1] + c[2] + c[3]))
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: this object needs %s", found->source, (long long)o->line,
                         o->name ? "a bndbox with a number in each of xmin, ymin, xmax and ymax" : "a name");
    labelled_object object = {{(float)c[0], (float)c[1], (float)c[2], (float)c[3]},
                              glia_annotations_class(r->set, o->name, error),
                              o->difficult};
    return object.label >= 0 && glia_add_object(r, found, object, o->line, error);
}

static bool read_file(reading *r, const char *path, glia_error *error) {
    voc_file f = {0};
    found_picture *found = NULL;
    bool blank, ok = parse(r, path, &f, &blank, error);
    if (ok && !blank && !f.is_voc)
        ok = glia_note(r->notes, NOTE_SKIPPED, path, 0, error, "not Pascal VOC, which starts with <annotation>");
    else if (ok)
        ok =
            glia_claim_picture(r, path, glia_first_namesake(r, path) || !f.filename ? path : f.filename, &found, error);
    ok = ok && (!found || glia_check_stated_size(r, found, f.width, f.height, error));
    for (size_t i = 0; ok && found && i < f.count; i++)
        ok = add_object(r, found, &f.objects[i], error);
    free(f.objects);
    glia_region_free(&f.memory);
    return ok;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The format lists no classes, so they are read into a set of their own and then added in name order. */
static bool adopt_classes(reading *r, const vocabulary *found, glia_error *error) {
    const char **names = (const char **)glia_allocate(found->count, sizeof *names, error);
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < found->count; i++)
        names[i] = vocabulary_word(found, i);
    if (ok)
        qsort((void *)names, found->count, sizeof *names, by_name);
    for (size_t i = 0; ok && i < found->count; i++)
        ok = glia_annotations_class(r->set, names[i], error) >= 0;
    for (found_picture *f = r->pictures; ok && found->count && f < r->pictures + r->count; f++)
        for (size_t i = 0; i < f->picture.count; i++) {
            int32_t *label = &f->picture.objects[i].label;
            *label = glia_annotations_class(r->set, vocabulary_word(found, (size_t)*label), error);
        }
    free((void *)names);
    return ok;
}

static bool read_all(reading *r, glia_error *error) {
    annotations *set = r->set, own = {0};
    bool ok = true;
    r->set = &own;
    for (size_t i = 0; ok && i < r->files.count; i++)
        ok = !glia_has_extension(r->files.items[i], "xml") || read_file(r, r->files.items[i], error);
    r->set = set;
    ok = ok && adopt_classes(r, &own.classes.exact, error);
    glia_annotations_free(&own);
    return ok;
}

static bool recognises(const reading *r, const char *file) {
    return glia_has_extension(file, "xml") && (glia_first_namesake(r, file) || glia_file_holds(file, "<bndbox"));
}

const label_format glia_voc_format = {"voc", "Pascal VOC", recognises, read_all};
