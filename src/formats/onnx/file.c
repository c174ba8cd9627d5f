#include "formats/onnx/file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/shape.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OLDEST_OPSET = 1, NEWEST_OPSET = 23, MOST_STACK = 128 << 10 };

bool glia_is_onnx_name(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && !strcasecmp(ending, ".onnx");
}

bool glia_is_standard_domain(const char *domain) {
    return !domain || !*domain || !strcmp(domain, "ai.onnx");
}

typedef struct {
    region *memory;
    uintptr_t frame;
    bool exhausted;
} unpacking;

/* protobuf-c recurses without limit, but allocates at each level, so this is where nesting can be stopped. */
static void *allocate(void *user, size_t size) {
    unpacking *u = user;
    if (u->frame - (uintptr_t)__builtin_frame_address(0) > MOST_STACK)
        return NULL;
    void *memory = glia_region_allocate(u->memory, size, 1);
    u->exhausted |= !memory;
    return memory;
}

static void keep(void *user, void *memory) {
    (void)user, (void)memory;
}

bool glia_onnx_open(onnx_file *file, const char *path, glia_error *error) {
    size_t size;
    char *bytes = glia_read_file(file->path = path, INT32_MAX, &size, error);
    if (!bytes)
        return false;
    unpacking u = {&file->memory, (uintptr_t)__builtin_frame_address(0)};
    file->model = glia_onnx__model_proto__unpack(&(ProtobufCAllocator){allocate, keep, &u}, size, (uint8_t *)bytes);
    bool pointer = !strncmp(bytes, "version https://git-lfs", strlen("version https://git-lfs"));
    free(bytes);
    if (u.exhausted)
        return glia_fail_memory(error);
    if (pointer)
        return glia_fail(error, GLIA_ERROR_DATA, "%s is a Git LFS pointer, not the model; run `git lfs pull`", path);
    file->opset = -1;
    for (size_t i = 0; file->model && i < file->model->n_opset_import; i++)
        if (glia_is_standard_domain(file->model->opset_import[i]->domain))
            file->opset = file->model->opset_import[i]->version;
    if (!file->model || !(file->graph = file->model->graph) || !file->model->n_opset_import)
        return glia_fail(error, GLIA_ERROR_DATA, "%s is not an ONNX model, or is damaged or cut short", path);
    return file->opset < 0 || (file->opset >= OLDEST_OPSET && file->opset <= NEWEST_OPSET) ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED, "%s has opset %" PRId64 ", and glia reads %d to %d", path,
                     file->opset, OLDEST_OPSET, NEWEST_OPSET);
}

void glia_onnx_close(onnx_file *file) {
    glia_region_free(&file->memory);
}

static const char *name_of(const tensor_message *tensor) {
    return tensor->name ? tensor->name : "";
}

bool glia_onnx_shape(const tensor_message *tensor, glia_shape *shape, glia_error *error) {
    *shape = (glia_shape){(int)min64((int64_t)tensor->n_dims, GLIA_MAX_RANK + 1)};
    for (int axis = 0; axis < shape->rank && axis < GLIA_MAX_RANK; axis++)
        shape->dims[axis] = tensor->dims[axis];
    return glia_shape_count(*shape) >= 0 ||
           glia_fail(error, GLIA_ERROR_DATA, "the tensor \"%s\" has a bad shape, or more than %d axes", name_of(tensor),
                     GLIA_MAX_RANK);
}

static const char *external_field(const tensor_message *tensor, const char *key, const char *fallback) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (tensor->external_data[i]->key && tensor->external_data[i]->value &&
            !strcmp(tensor->external_data[i]->key, key))
            return tensor->external_data[i]->value;
    return fallback;
}

/* With every link followed, the file must lie inside the folder of the model's own file. */
static int open_beside(const onnx_file *file, const char *location, glia_error *error) {
    char *folder = realpath(file->path, NULL), *joined = NULL, *real = NULL;
    int descriptor = -1;
    if (folder) {
        strrchr(folder, '/')[1] = 0;
        joined = glia_format(error, "%s%s", folder, location);
    }
    bool escapes =
        *location == '/' || (joined && (real = realpath(joined, NULL)) && strncmp(real, folder, strlen(folder)) != 0);
    if (escapes)
        glia_fail(error, GLIA_ERROR_DATA, "the weights \"%s\" lie outside the model's folder", location);
    else if (!real || (descriptor = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        glia_fail_errno(error, "cannot open the weights \"%s\" beside the model", location);
    free(folder);
    free(joined);
    free(real);
    return descriptor;
}

static void *read_external(const onnx_file *file, const tensor_message *tensor, size_t size, glia_error *error) {
    const char *location = external_field(tensor, "location", "");
    int64_t offset = strtoll(external_field(tensor, "offset", "0"), NULL, 10);
    int descriptor = open_beside(file, location, error);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    bool whole = !fstat(descriptor, &status) && S_ISREG(status.st_mode) && offset >= 0 &&
                 offset <= status.st_size - (int64_t)size;
    char *bytes = whole ? glia_allocate(size, 1, error) : NULL;
    for (ssize_t done = 0, got = 0; bytes && whole && (size_t)done < size; done += got)
        whole = (got = pread(descriptor, bytes + done, size - (size_t)done, offset + done)) > 0;
    close(descriptor);
    if (whole)
        return bytes;
    free(bytes);
    glia_fail(error, GLIA_ERROR_DATA, "the weights \"%s\" are cut short at \"%s\"", location, name_of(tensor));
    return NULL;
}

static double number_at(const void *bytes, int type, size_t size, size_t index) {
    union {
        float real;
        double wide;
        int32_t integer;
        int64_t large;
        int8_t small;
        uint8_t byte;
    } x;
    memcpy(&x, (const char *)bytes + index * size, size);
    return type == AS_FLOAT           ? x.real
           : type == AS_DOUBLE        ? x.wide
           : type == AS_INT64         ? (double)x.large
           : size == sizeof x.integer ? (double)x.integer
           : type == AS_INT8          ? (double)x.small
                                      : (double)x.byte;
}

const char *glia_onnx_type_name(int type) {
    static const char *const names[] = {"undefined", "float32", "uint8",     "int8",       "uint16",  "int16",
                                        "int32",     "int64",   "string",    "bool",       "float16", "float64",
                                        "uint32",    "uint64",  "complex64", "complex128", "bfloat16"};
    return type >= 0 && (size_t)type < COUNT_OF(names) ? names[type] : "an unknown type";
}

void *glia_onnx_values(const onnx_file *file, const tensor_message *t, glia_type wanted, glia_error *error) {
    static const size_t sizes[] = {[AS_FLOAT] = 4, [AS_UINT8] = 1, [AS_INT8] = 1,  [AS_INT32] = 4,
                                   [AS_INT64] = 8, [AS_BOOL] = 1,  [AS_DOUBLE] = 8};
    glia_shape shape;
    int type = t->data_type;
    if (type < 0 || (size_t)type >= COUNT_OF(sizes) || !sizes[type]) {
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "the tensor \"%s\" holds %s; convert the model to float32", name_of(t),
                  glia_onnx_type_name(type));
        return NULL;
    }
    if (!glia_onnx_shape(t, &shape, error))
        return NULL;
    size_t count = (size_t)glia_shape_count(shape), size = sizes[type], bytes = t->raw_data.len;
    void *own = NULL, *from = t->raw_data.data;
    if (t->data_location == GLIA_ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) {
        if (!(from = own = read_external(file, t, bytes = count * size, error)) ||
            (type == AS_FLOAT && wanted == GLIA_FLOAT32))
            return own;
    } else if (!t->has_raw_data) {
        size = size == 1 ? sizeof(int32_t) : size;
        from = type == AS_FLOAT    ? (void *)t->float_data
               : type == AS_DOUBLE ? (void *)t->double_data
               : type == AS_INT64  ? (void *)t->int64_data
                                   : t->int32_data;
        bytes = size * (type == AS_FLOAT    ? t->n_float_data
                        : type == AS_DOUBLE ? t->n_double_data
                        : type == AS_INT64  ? t->n_int64_data
                                            : t->n_int32_data);
    }
    void *values = bytes == count * size ? glia_allocate(count, glia_type_size(wanted), error) : NULL;
    if (bytes != count * size)
        glia_fail(error, GLIA_ERROR_DATA, "the tensor \"%s\" does not have the values of its shape, %s", name_of(t),
                  glia_shape_text(shape).text);
    else if (values && count && type == AS_FLOAT && wanted == GLIA_FLOAT32)
        memcpy(values, from, bytes);
    else
        for (size_t i = 0; values && i < count; i++)
            if (wanted == GLIA_FLOAT32)
                ((float *)values)[i] = (float)number_at(from, type, size, i);
            else
                ((double *)values)[i] = number_at(from, type, size, i);
    free(own);
    return values;
}

bool glia_onnx_declared(const GliaOnnx__ValueInfoProto *info, int *type, glia_shape *shape, glia_error *error) {
    bool tensor = info->type && info->type->value_case == GLIA_ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    const GliaOnnx__TensorShapeProto *dims = tensor ? info->type->tensor_type->shape : NULL;
    if (!dims || !info->name || dims->n_dim > GLIA_MAX_RANK)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "\"%s\" is not declared as a tensor of up to %d axes",
                         info->name ? info->name : "", GLIA_MAX_RANK);
    *type = info->type->tensor_type->elem_type;
    *shape = (glia_shape){(int)dims->n_dim};
    for (int axis = 0; axis < shape->rank; axis++) {
        const GliaOnnx__TensorShapeProto__Dimension *dim = dims->dim[axis];
        bool number =
            dim->value_case == GLIA_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value >= 0;
        shape->dims[axis] = number ? dim->dim_value : GLIA_FREE;
    }
    return true;
}

const GliaOnnx__ValueInfoProto *glia_onnx_input(const onnx_file *file, size_t index) {
    const GliaOnnx__GraphProto *graph = file->graph;
    for (size_t i = 0; i < graph->n_input; i++) {
        size_t j = 0;
        while (j < graph->n_initializer && graph->input[i]->name &&
               strcmp(name_of(graph->initializer[j]), graph->input[i]->name) != 0)
            j++;
        if (j == graph->n_initializer && !index--)
            return graph->input[i];
    }
    return NULL;
}
