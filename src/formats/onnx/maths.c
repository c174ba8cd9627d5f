/* Elementwise ops. Those that shape arithmetic uses also work on known values. */
#include "formats/onnx/lowering.h"

static bool is_real(int type) {
    return type == AS_FLOAT || type == AS_DOUBLE;
}

static glia_tensor *affine(glia_tensor *x, float factor, float offset) {
    return EW_WITH(affine, factor, offset, x);
}

static glia_tensor *negation(glia_tensor *truth) {
    return affine(truth, -1, 1);
}

static glia_tensor *equality(lowering *l, glia_tensor *a, glia_tensor *b) {
    return EW(where_equal, scalar(l, 1), a, b);
}

static glia_tensor *truncated(glia_tensor *x) {
    return glia_multiply(EW(sign, x), EW(floor, glia_abs(x)));
}

/* scale * x above 0, and below it alpha * (exp(x / width) - 1). */
static glia_tensor *exponential_unit(glia_tensor *x, float scale, float alpha, float width) {
    glia_tensor *below = glia_exp(glia_scale(EW_WITH(clamp, -FLT_MAX, 0, x), 1 / width));
    return EW_WITH(blend, scale, alpha, glia_relu(x), affine(below, 1, -1));
}

static glia_tensor *gelu(lowering *l, glia_tensor *x) {
    bool by_tanh = glia_choice_attribute(l, "approximate", "none tanh");
    glia_tensor *curve =
        by_tanh ? glia_tanh(glia_multiply(x, affine(glia_square(x), 0.044715F * 0.797884561F, 0.797884561F)))
                : EW(erf, glia_scale(x, (float)M_SQRT1_2));
    return glia_multiply(x, affine(curve, 0.5F, 0.5F));
}

static glia_tensor *unary(lowering *l, glia_tensor *x) {
    static const float alphas[] = {[CELU] = 1,
                                   [ELU] = 1,
                                   [HARD_SIGMOID] = 0.2F,
                                   [LEAKY_RELU] = 0.01F,
                                   [SELU] = 1.67326324F,
                                   [THRESHOLDED_RELU] = 1};
    float alpha = glia_float_attribute(l, "alpha", alphas[l->code]);
    switch (l->code) {
    case ABS:
        return glia_abs(x);
    case CEIL:
        return glia_negate(EW(floor, glia_negate(x)));
    case CELU:
        return exponential_unit(x, 1, alpha, alpha);
    case ELU:
        return exponential_unit(x, 1, alpha, 1);
    case ERF:
        return EW(erf, x);
    case EXP:
        return glia_exp(x);
    case FLOOR:
        return EW(floor, x);
    case GELU:
        return gelu(l, x);
    case HARD_SIGMOID:
        return EW_WITH(clamp, 0, 1, affine(x, alpha, glia_float_attribute(l, "beta", 0.5F)));
    case HARD_SWISH:
        return glia_multiply(x, EW_WITH(clamp, 0, 1, affine(x, 1 / 6.0F, 0.5F)));
    case IS_NAN:
        return negation(equality(l, x, x));
    case LEAKY_RELU:
        return glia_leaky_relu(x, alpha);
    case LOG:
        return glia_log(x);
    case MISH:
        return glia_multiply(x, glia_tanh(glia_softplus(x)));
    case NEG:
        return glia_negate(x);
    case NOT:
        return negation(x);
    case RECIPROCAL:
        return glia_divide(scalar(l, 1), x);
    case RELU:
        return glia_relu(x);
    case SELU:
        return glia_scale(exponential_unit(x, 1, alpha, 1), glia_float_attribute(l, "gamma", 1.05070099F));
    case SIGMOID:
        return glia_sigmoid(x);
    case SIGN:
        return EW(sign, x);
    case SOFTPLUS:
        return glia_softplus(x);
    case SOFTSIGN:
        return glia_divide(x, affine(glia_abs(x), 1, 1));
    case SQRT:
        return glia_sqrt(x);
    case TANH:
        return glia_tanh(x);
    default:
        return EW(select, EW(greater, x, scalar(l, alpha)), x, scalar(l, 0));
    }
}

void glia_lower_unary(lowering *l) {
    value x = l->in[0];
    int code = l->code;
    if (!glia_is_fixed(x) || (code != NEG && code != NOT && code != FLOOR && code != CEIL && code != SQRT)) {
        l->out[0] = value_of(unary(l, input(l, 0)), code == IS_NAN ? AS_BOOL : x.type);
        return;
    }
    value y = l->out[0] = glia_new_known(l->graph, x.type, x.shape);
    for (int64_t i = 0; y.known && i < value_count(y); i++) {
        double a = x.known[i].number;
        y.known[i].number = code == NEG     ? -a
                            : code == NOT   ? a == 0
                            : code == FLOOR ? floor(a)
                            : code == CEIL  ? ceil(a)
                                            : sqrt(a);
    }
}

/* A whole exponent keeps a negative base's sign if it is odd; any other makes it NaN. */
static glia_tensor *power(lowering *l, glia_tensor *a, value exponent) {
    double fixed = exponent.known && glia_is_fixed(exponent) && !exponent.shape.rank ? exponent.known->number : NAN;
    if (fixed == 1 || fixed == 2 || fixed == 3 || fixed == 0.5)
        return fixed == 1   ? a
               : fixed == 2 ? glia_square(a)
               : fixed == 3 ? glia_multiply(a, glia_square(a))
                            : glia_sqrt(a);
    glia_tensor *b = glia_tensor_of(l->graph, exponent), *size = glia_exp(glia_multiply(b, glia_log(glia_abs(a))));
    glia_tensor *odd = EW_WITH(blend, 1, -2, b, EW(floor, glia_scale(b, 0.5F)));
    glia_tensor *sign = EW(select, equality(l, b, EW(floor, b)), affine(odd, -2, 1), scalar(l, NAN));
    return EW(select, b, EW(select, EW(greater, scalar(l, 0), a), glia_multiply(size, sign), size), scalar(l, 1));
}

static bool is_bias(const glia_tensor *other) {
    while (other && other->node->op == &glia_reshape_op)
        other = other->node->in[0];
    return other && (other->node->op == &glia_matmul_op || other->node->op == &glia_convolve_op);
}

static glia_tensor *binary(lowering *l, value first, value second) {
    bool real = is_real(first.type);
    if (first.type != AS_FLOAT && l->code < EQUAL && l->code != MAX && l->code != MIN &&
        ((first.type != AS_INT32 && first.type != AS_INT64) || l->code == POW))
        return glia_graph_fail(l->graph, "glia has no such arithmetic on %s", glia_onnx_type_name(first.type));
    glia_tensor *a = (l->code == ADD && is_bias(second.tensor) ? glia_weight_of : glia_tensor_of)(l->graph, first);
    if (l->code == POW)
        return power(l, a, second);
    glia_tensor *b =
        (l->code == PRELU || (l->code == ADD && is_bias(a)) ? glia_weight_of : glia_tensor_of)(l->graph, second);
    switch (l->code) {
    case ADD:
    case MEAN:
        return glia_add(a, b);
    case SUB:
        return glia_subtract(a, b);
    case MUL:
    case AND:
        return glia_multiply(a, b);
    case DIV:
        return real ? glia_divide(a, b) : truncated(glia_divide(a, b));
    case MOD:
        return glia_subtract(a, glia_multiply(b, glia_int_attribute(l, "fmod", 0) ? truncated(glia_divide(a, b))
                                                                                  : EW(floor, glia_divide(a, b))));
    case MAX:
    case OR:
        return glia_maximum(a, b);
    case MIN:
        return glia_minimum(a, b);
    case PRELU:
        return glia_multiply_add(EW_WITH(clamp, -FLT_MAX, 0, a),
                                 l->opset < 7 && count_of(b) > 1 ? glia_per_channel(b, a) : b, glia_relu(a));
    case EQUAL:
        return equality(l, a, b);
    case XOR:
        return negation(equality(l, a, b));
    case GREATER:
        return EW(greater, a, b);
    case LESS:
        return EW(greater, b, a);
    case GREATER_OR_EQUAL:
        return glia_add(EW(greater, a, b), equality(l, a, b));
    default:
        return glia_add(EW(greater, b, a), equality(l, a, b));
    }
}

/* False if the result is neither a number nor a multiple of a free dimension. Free dimensions are positive. */
static bool fold(lowering *l, bool real, element a, element b, element *y) {
    double x = a.number, z = b.number;
    *y = (element){0};
    if (l->code == MUL && !(a.of && b.of))
        *y = (element){x * z, a.of ? a.of : b.of, a.of ? a.axis : b.axis};
    else if (a.of || b.of)
        return l->code == EQUAL && (a.of ? z : x) <= 0 && (a.of ? x : z) > 0;
    else if (l->code == ADD || l->code == SUB)
        y->number = l->code == ADD ? x + z : x - z;
    else if (l->code == DIV)
        y->number = real ? x / z : trunc(x / z);
    else if (l->code == MOD)
        y->number = glia_int_attribute(l, "fmod", 0) ? fmod(x, z) : x - z * floor(x / z);
    else if (l->code == MAX || l->code == MIN)
        y->number = l->code == MAX ? fmax(x, z) : fmin(x, z);
    else if (l->code == EQUAL || l->code == GREATER || l->code == LESS)
        y->number = l->code == EQUAL ? x == z : l->code == GREATER ? x > z : x < z;
    else
        return false;
    y->number = real ? (float)y->number : y->number;
    return true;
}

/* A new known value of the shape that `count` known ones broadcast to; empty if they are not that. */
static value broadcast_known(lowering *l, const value *values, int count, int type) {
    glia_shape shape = {0, {1, 1, 1, 1, 1, 1}};
    for (int i = 0; i < count; i++)
        shape.rank = (int)max64(shape.rank, values[i].shape.rank);
    for (int i = 0; i < count; i++)
        for (int from_end = 0; from_end <= values[i].shape.rank; from_end++) {
            int64_t own = from_end ? values[i].shape.dims[values[i].shape.rank - from_end] : 1;
            if (!values[i].known ||
                (own != 1 && shape.dims[shape.rank - from_end] != 1 && shape.dims[shape.rank - from_end] != own))
                return (value){0};
            if (own != 1)
                shape.dims[shape.rank - from_end] = own;
        }
    return glia_new_known(l->graph, type, shape);
}

static element element_at(value v, value whole, int64_t index) {
    return v.known[glia_broadcast_index(v, whole.shape, index)];
}

void glia_lower_binary(lowering *l) {
    value y = l->in[0];
    glia_attribute(l, "broadcast");
    for (size_t next = 1; next < l->message->n_input && !l->graph->error.status; next++) {
        value a = y, b = l->in[next];
        int type = l->code >= EQUAL ? AS_BOOL : a.type;
        y = broadcast_known(l, (value[]){a, b}, 2, type);
        for (int64_t i = 0; a.known && b.known && y.known && i < value_count(y); i++)
            if (!fold(l, a.type == AS_FLOAT, element_at(a, y, i), element_at(b, y, i), &y.known[i]))
                y.known = NULL;
        y = y.known ? y : value_of(binary(l, a, b), type);
    }
    l->out[0] =
        l->code == MEAN ? value_of(glia_scale(glia_tensor_of(l->graph, y), 1 / (float)l->message->n_input), y.type) : y;
}

void glia_lower_where(lowering *l) {
    value y = glia_is_fixed(l->in[0]) ? broadcast_known(l, l->in, 3, l->in[1].type) : (value){0};
    for (int64_t i = 0; y.known && i < value_count(y); i++)
        y.known[i] = element_at(l->in[element_at(l->in[0], y, i).number != 0 ? 1 : 2], y, i);
    glia_tensor *inputs[3] = {0};
    for (int i = 0; !y.known && i < 3; i++)
        inputs[i] = input(l, i);
    l->out[0] = y.known ? y : value_of(EW(select, inputs[0], inputs[1], inputs[2]), l->in[1].type);
}

void glia_lower_clip(lowering *l) {
    float limits[] = {glia_float_attribute(l, "min", -INFINITY), glia_float_attribute(l, "max", INFINITY)};
    glia_tensor *x = input(l, 0);
    for (int i = 0; i < 2; i++) {
        value limit = l->in[1 + i];
        if (glia_is_fixed(limit) && value_count(limit) == 1 && (i || !l->in[2].type || glia_is_fixed(l->in[2])))
            limits[i] = (float)limit.known->number;
        else if (limit.type)
            x = (i ? glia_minimum : glia_maximum)(x, input(l, 1 + i));
    }
    give(l, EW_WITH(clamp, fminf(limits[0], limits[1]), limits[1], x));
}

void glia_lower_cast(lowering *l) {
    value x = l->in[0];
    int type = l->in[1].type ? l->in[1].type : (int)glia_int_attribute(l, "to", 0);
    bool whole = type == AS_INT32 || type == AS_INT64 ||
                 (type == AS_UINT8 && (x.type == AS_UINT8 || x.type == AS_BOOL || is_real(x.type)));
    glia_attribute(l, "saturate"); /* which is only about 8-bit floats */
    if (!whole && type != AS_BOOL && type != AS_FLOAT && !(type == AS_DOUBLE && x.known)) {
        REFUSE(l, "glia cannot cast %s to %s", glia_onnx_type_name(x.type), glia_onnx_type_name(type));
    } else if (x.known && (type != AS_BOOL || glia_is_fixed(x))) {
        value y = l->out[0] = glia_new_known(l->graph, type, x.shape);
        for (int64_t i = 0; y.known && i < value_count(y); i++) {
            element e = y.known[i] = x.known[i];
            if (!e.of)
                y.known[i].number = type == AS_BOOL    ? e.number != 0
                                    : whole            ? trunc(e.number)
                                    : type == AS_FLOAT ? (float)e.number
                                                       : e.number;
        }
    } else {
        glia_tensor *t = input(l, 0);
        if (type == AS_BOOL && x.type != AS_BOOL)
            t = negation(equality(l, t, scalar(l, 0)));
        l->out[0] = value_of(whole && is_real(x.type) ? truncated(t) : t, type);
    }
}
