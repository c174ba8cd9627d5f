#include "data/boxes/yolo_names.h"

#include "base/error.h"
#include "data/table/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

static bool is_called(const char *path, const char *names) {
    return glia_is_one_of(glia_base_name(path), strlen(glia_base_name(path)), names);
}

bool glia_is_names_file(const char *path) {
    return glia_has_extension(path, "names labels") || is_called(path, "classes.txt labels.txt names.txt");
}

void glia_yolo_names_free(yolo_names *found) {
    free(found->path);
    glia_strings_free(&found->names);
    found->path = NULL;
}

static bool read_lines(const reading *r, const char *path, bool trim, string_list *lines, glia_error *error) {
    text_reader *reader = glia_text_open(path, r->encoding, error);
    bool ok = reader != NULL;
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        if (trim)
            glia_trim(&line.bytes, &line.length);
        ok = glia_strings_add(lines, error, "%.*s", (int)line.length, line.bytes);
    }
    glia_text_close(reader);
    return ok;
}

/* ---- data.yaml ---- */

static const char *text_of(yaml_document_t *document, int index) {
    const yaml_node_t *node = yaml_document_get_node(document, index);
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static bool set_name(string_list *names, double number, const char *name, glia_error *error) {
    if (!(number >= 0 && number < MAX_YOLO_CLASSES && number == floor(number)))
        return glia_fail(error, GLIA_ERROR_DATA, "\"names\" must be a list, or give names to numbers from 0");
    bool ok = true;
    while (ok && (double)names->count <= number)
        ok = glia_strings_add(names, error, "%s", "");
    if (!ok || !glia_strings_add(names, error, "%s", name))
        return false;
    names->items[(size_t)number] = names->items[--names->count];
    return true;
}

static bool read_names(yaml_document_t *document, const yaml_node_t *node, string_list *names, glia_error *error) {
    bool ok = true;
    if (node->type == YAML_SEQUENCE_NODE)
        for (yaml_node_item_t *i = node->data.sequence.items.start; ok && i < node->data.sequence.items.top; i++)
            ok = glia_strings_add(names, error, "%s", text_of(document, *i));
    if (node->type == YAML_MAPPING_NODE)
        for (yaml_node_pair_t *p = node->data.mapping.pairs.start; ok && p < node->data.mapping.pairs.top; p++) {
            const char *key = text_of(document, p->key);
            ok = set_name(names, glia_label_number(key, strlen(key)), text_of(document, p->value), error);
        }
    return ok;
}

/* The path may be stale, so the longest end of it that is a folder under the root counts. */
static bool assign_folder(reading *r, const char *given, data_part part, glia_error *error) {
    for (const char *end = given; *end; end += strcspn(end, "/"), end += strspn(end, "/")) {
        if (*end == '.' || *end == '/')
            continue;
        char *folder = glia_format(error, "%s%s%s", r->root, *glia_base_name(r->root) ? "/" : "", end);
        if (!folder)
            return false;
        size_t length = strlen(folder) - !*glia_base_name(folder);
        bool exists = glia_is_folder(folder);
        for (found_picture *f = r->pictures; exists && f < r->pictures + r->count; f++)
            if (strncmp(f->picture.path, folder, length) == 0 && f->picture.path[length] == '/')
                glia_assign_part(f, part);
        free(folder);
        if (exists)
            break;
    }
    return true;
}

static bool read_document(reading *r, yaml_document_t *document, bool in_root, string_list *names, glia_error *error) {
    const yaml_node_t *top = yaml_document_get_root_node(document);
    bool ok = true;
    if (!top || top->type != YAML_MAPPING_NODE)
        return true;
    for (yaml_node_pair_t *p = top->data.mapping.pairs.start; ok && p < top->data.mapping.pairs.top; p++) {
        const char *key = text_of(document, p->key);
        const yaml_node_t *value = yaml_document_get_node(document, p->value);
        data_part part = glia_part_named(key, strlen(key));
        if (glia_is_one_of(key, strlen(key), "names"))
            ok = read_names(document, value, names, error);
        else if (in_root && part != PARTS && value->type == YAML_SEQUENCE_NODE)
            for (yaml_node_item_t *i = value->data.sequence.items.start; ok && i < value->data.sequence.items.top; i++)
                ok = assign_folder(r, text_of(document, *i), part, error);
        else if (in_root && part != PARTS)
            ok = assign_folder(r, text_of(document, p->value), part, error);
    }
    return ok;
}

static char *join_lines(const string_list *lines, glia_error *error) {
    size_t size = 1;
    for (size_t i = 0; i < lines->count; i++)
        size += strlen(lines->items[i]) + 1;
    char *text = glia_allocate(size, 1, error), *end = text;
    for (size_t i = 0; text && i < lines->count; i++)
        end = stpcpy(stpcpy(end, lines->items[i]), "\n");
    return text;
}

static bool read_yaml(reading *r, const char *path, bool in_root, string_list *names, glia_error *error) {
    string_list lines = {0};
    char *text = read_lines(r, path, false, &lines, error) ? join_lines(&lines, error) : NULL;
    yaml_parser_t parser;
    yaml_document_t document;
    bool ok = text && (yaml_parser_initialize(&parser) || glia_fail_memory(error));
    if (ok) {
        yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
        if (yaml_parser_load(&parser, &document)) {
            ok = read_document(r, &document, in_root, names, error) || glia_fail_within(error, "%s", path);
            yaml_document_delete(&document);
        } else {
            ok = glia_fail(error, GLIA_ERROR_DATA, "%s:%zu: the YAML is damaged: %s", path,
                           parser.problem_mark.line + 1, parser.problem ? parser.problem : "out of memory");
        }
        yaml_parser_delete(&parser);
    }
    free(text);
    glia_strings_free(&lines);
    return ok;
}

/* ---- Searching ---- */

static bool describes_data(const char *path) {
    return is_called(path, "data.yaml data.yml dataset.yaml") ||
           (glia_has_extension(path, "yaml yml") && glia_file_holds(path, "\nnames:"));
}

static bool look_in(reading *r, const char *folder, bool in_root, yolo_names *found, glia_error *error) {
    string_list files = {0};
    bool ok = true;
    (void)glia_list_folder(folder, &files, NULL, NULL, NULL); /* a folder above need not be readable */
    for (int yaml = 1; yaml >= 0; yaml--)
        for (size_t i = 0; ok && !found->path && i < files.count; i++) {
            const char *path = files.items[i];
            if (yaml ? describes_data(path) : glia_is_names_file(path) && !glia_first_namesake(r, path))
                ok = yaml ? read_yaml(r, path, in_root, &found->names, error)
                          : read_lines(r, path, true, &found->names, error);
            ok = ok && (!found->names.count || (found->path = glia_format(error, "%s", path)));
        }
    glia_strings_free(&files);
    return ok;
}

bool glia_find_yolo_names(reading *r, const char *folder, yolo_names *found, glia_error *error) {
    enum { LEVELS = 4 };
    char *path = realpath(folder, NULL), *root = realpath(r->root, NULL);
    bool ok = (path && root) || glia_fail_errno(error, "%s", folder);
    for (int level = 0; ok && level < LEVELS && !found->path && *path; level++) {
        ok = look_in(r, path, strcmp(path, root) == 0, found, error);
        *strrchr(path, '/') = 0;
    }
    free(path);
    free(root);
    return ok;
}
