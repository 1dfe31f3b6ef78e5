#include "predict/model/sizes.h"

#include "predict/model/layout.h"
#include "predict/model/members.h"

#include <math.h>

enum { PLAIN_BITS = 16, LEAST_NATIVE_BITS = 4 };

static struct weights times(struct weights weights, double factor)
{
    return (struct weights){weights.count * factor, weights.bytes * factor,
                            weights.unpacking * factor, weights.narrow * factor};
}

static struct weights plus(struct weights a, struct weights b)
{
    return (struct weights){a.count + b.count, a.bytes + b.bytes, a.unpacking + b.unpacking,
                            a.narrow + b.narrow};
}

static double either(double first, double second)
{
    return first > 0 ? first : second;
}

static bool is_odd(const struct quant *quant, double row)
{
    return quant->block > 0 && fmod(row, quant->block) != 0;
}

static struct weights matrix_of(const struct quant *quant, double row, double rows, double bits,
                                double odd_bits)
{
    bool odd = is_odd(quant, row), is_packed = bits < PLAIN_BITS;
    double unpack = odd ? quant->odd_unpack : quant->unpack;

    return times((struct weights){1, (odd ? either(odd_bits, bits) : bits) / 8, is_packed * unpack,
                                  is_packed && quant->math_bits < PLAIN_BITS},
                 row * rows);
}

static struct weights matrix(const struct quant *quant, double row, double rows)
{
    return matrix_of(quant, row, rows, quant->bits, quant->odd_bits);
}

/* Of which only the number is known. */
static struct weights counted(const struct architecture *model, const struct quant *quant,
                              double count)
{
    return matrix(quant, model->hidden, count / model->hidden);
}

static struct weights feed_forward(const struct architecture *model, const struct quant *quant,
                                   double outer, double inner)
{
    return plus(matrix(quant, outer, (model->ffn_matrices - 1) * inner),
                matrix(quant, inner, outer));
}

/* Experts that were released quantised stay so in every format that is not coarser. */
static struct weights routed_expert(const struct architecture *model, struct quant quant)
{
    double native = quant.bits >= LEAST_NATIVE_BITS ? model->expert_bits : 0;
    double bits = either(quant.expert_bits, quant.math_bits == LEAST_NATIVE_BITS ? 0 : native);

    if (bits > 0)
        quant = (struct quant){
            .bits = bits, .math_bits = quant.math_bits, .unpack = fmax(quant.unpack, bits < 8)};
    return feed_forward(model, &quant, either(model->expert_hidden, model->hidden),
                        model->expert_ffn);
}

/* Each rank holds the down-projections and the indexer whole. */
static struct weights latent_attention(const struct architecture *model, const struct quant *quant,
                                       double ranks)
{
    double heads = model->heads / ranks, query_from = either(model->query_rank, model->hidden);
    struct weights down = matrix(quant, model->hidden,
                                 model->query_rank + model->kv_rank + model->rope_size +
                                     model->indexer_size + model->indexer_heads);
    struct weights queries = matrix(
        quant, query_from, heads * model->head_size + model->indexer_heads * model->indexer_size);
    struct weights up = matrix(quant, model->kv_rank,
                               heads * (model->head_size - model->rope_size + model->value_size));
    struct weights out = matrix(quant, model->heads * model->value_size, model->hidden / ranks);

    return plus(plus(down, queries), plus(up, out));
}

static struct weights attention(const struct architecture *model, const struct quant *quant,
                                double ranks)
{
    double queries = model->heads * model->head_size * (1 + model->output_gate) / ranks;
    double cached = fmax(1, model->kv_heads / ranks) * (model->head_size + model->value_size);

    if (model->attention_weights > 0)
        return counted(model, quant, model->attention_weights / ranks);
    if (model->kv_rank > 0)
        return latent_attention(model, quant, ranks);
    return plus(matrix(quant, model->hidden, queries + cached),
                matrix(quant, model->heads * model->value_size, model->hidden / ranks));
}

static struct weights linear_attention(const struct architecture *model, const struct quant *quant)
{
    double keys = model->linear_key_heads * model->linear_key_size;
    double values = model->linear_value_heads * model->linear_value_size;

    if (model->linear_weights > 0)
        return counted(model, quant, model->linear_weights);
    return plus(matrix(quant, model->hidden, 2 * (keys + values + model->linear_value_heads)),
                matrix(quant, values, model->hidden));
}

static double expert_layers_of(const struct architecture *model)
{
    return model->experts > 0 ? model->layers - model->bare_layers - model->dense_layers : 0;
}

static struct weights body_of(const struct architecture *model, const struct quant *quant,
                              double ranks)
{
    double expert_layers = expert_layers_of(model);
    struct weights mixing =
        plus(times(attention(model, quant, ranks), model->layers - model->linear_layers),
             times(linear_attention(model, quant), model->linear_layers / ranks));
    struct weights dense =
        plus(times(feed_forward(model, quant, model->hidden, model->ffn),
                   model->layers - model->bare_layers - expert_layers),
             times(feed_forward(model, quant, model->hidden, model->shared_ffn), expert_layers));
    struct weights unsplit = plus(matrix(quant, model->hidden, model->experts * expert_layers),
                                  counted(model, quant, model->layers * model->other_weights));

    return plus(plus(mixing, unsplit), times(dense, 1 / ranks));
}

/* In a dense model, a format's bits for experts are those of all the layers. */
static struct quant quant_in(const struct architecture *model, struct quant quant)
{
    if (model->experts > 0 || !(quant.expert_bits > 0))
        return quant;
    quant.head_bits = either(quant.head_bits, quant.bits);
    quant.embedding_bits = either(quant.embedding_bits, quant.bits);
    quant.bits = quant.expert_bits;
    return quant;
}

/* A device without FP4 arithmetic unpacks such weights into 16 bits. */
static double narrow_ratio_of(const struct device *device, double math_bits)
{
    double tflops = math_bits == 4 ? device->fp4_tflops : math_bits == 8 ? device->fp8_tflops : 0;

    return fmax(1, tflops / device->tflops);
}

static void size_weights(struct sizes *sizes, const struct question *question)
{
    const struct architecture *model = &question->model;
    struct quant applied = quant_in(model, question->quant), *quant = &applied;

    double rated = narrow_ratio_of(&question->device, quant->math_bits);

    sizes->narrow_speedup = pow(rated, question->calibration.constants.narrow_gain);
    if (rated == 1)
        quant->math_bits = PLAIN_BITS;
    else if (quant->math_bits == 8)
        quant->unpack = 0;

    struct weights expert = routed_expert(model, *quant);
    if (model->experts > 0)
        quant->bits = either(quant->beside_experts_bits, quant->bits);

    struct weights whole = body_of(model, quant, 1);
    double head_ranks = question->engine.splits_head > 0 ? sizes->layout.tensor : 1;
    struct weights head = matrix_of(quant, model->hidden, model->vocabulary,
                                    either(quant->head_bits, quant->bits), quant->odd_head_bits);
    struct weights lookup =
        matrix_of(quant, model->hidden,
                  model->vocabulary * (1 - model->tied) + model->lookup_weights / model->hidden,
                  either(quant->embedding_bits, quant->bits), quant->odd_bits);

    sizes->expert_layers = expert_layers_of(model);
    sizes->expert_ranks = fmax(sizes->layout.tensor, sizes->layout.expert);
    sizes->body = sizes->layout.tensor > 1 ? body_of(model, quant, sizes->layout.tensor) : whole;
    sizes->expert = times(expert, sizes->expert_layers);
    sizes->head = times(head, 1 / head_ranks);
    sizes->lookup = times(lookup, 1 / head_ranks);
    sizes->layer_bytes = whole.bytes / model->layers + model->experts * expert.bytes;
    sizes->active_weights = whole.count + head.count + model->active_experts * sizes->expert.count;
    sizes->total_weights =
        whole.count + head.count + lookup.count + model->experts * sizes->expert.count;
}

static void size_cache(struct sizes *sizes, const struct question *question)
{
    const struct architecture *model = &question->model;
    double ranks = sizes->layout.tensor, kv_heads = fmax(1, model->kv_heads / ranks);
    double numbers = model->kv_rank > 0 ? model->kv_rank + model->rope_size
                                        : kv_heads * (model->head_size + model->value_size);
    double full_numbers = model->full_head_size + model->full_kv_heads > 0
                              ? fmax(1, either(model->full_kv_heads, model->kv_heads) / ranks) * 2 *
                                    either(model->full_head_size, model->head_size)
                              : numbers;
    double bytes = question->engine.cache_bits / 8;
    bool slides = question->engine.slides > 0 || model->soft_cap == 0;

    sizes->heads = model->heads / ranks;
    sizes->group = sizes->heads / kv_heads;
    sizes->window_layers = slides ? model->sliding_layers : 0;
    sizes->full_layers = model->layers - model->linear_layers - sizes->window_layers;
    sizes->full_bytes = bytes * full_numbers;
    sizes->window_bytes = bytes * numbers;
    sizes->index_bytes = bytes * model->indexer_size;
    sizes->state_bytes = question->engine.state_bytes * model->linear_layers *
                         model->linear_value_heads * model->linear_key_size *
                         model->linear_value_size / ranks;
    sizes->is_unfused =
        question->engine.materialises_scores > 0 && model->soft_cap + model->indexer_heads > 0;
}

struct sizes sizes_of(const struct question *question)
{
    struct sizes sizes = {.layout = layout_resolved(question->layout)};

    size_weights(&sizes, question);
    size_cache(&sizes, question);
    return sizes;
}

double window_entries(const struct architecture *model, double context)
{
    return fmin(context, model->sliding_window) +
           (model->sliding_ratio > 0 ? context / model->sliding_ratio : 0);
}

double sizes_kept_bytes(const struct sizes *sizes, const struct architecture *model, double context)
{
    double own = 1 - model->shared_cache_layers / fmax(1, model->layers - model->linear_layers);
    double full = sizes->full_bytes / model->cache_ratio + sizes->index_bytes / model->index_ratio;

    return own * (sizes->full_layers * full * context +
                  sizes->window_layers * sizes->window_bytes * window_entries(model, context));
}

double experts_hit(const struct architecture *model, double evenness, double tokens)
{
    if (model->experts == model->active_experts || tokens <= 1)
        return model->active_experts;

    double for_one = pow(1 - model->active_experts / model->experts, -1 / evenness) - 1;
    return model->experts * (1 - pow(1 + tokens * for_one, -evenness));
}

void architecture_count(const struct architecture *model, double *total, double *active)
{
    struct question question = {
        .model = *model, .quant = {.bits = PLAIN_BITS}, .device.tflops = 1, .layout = {1, 1, 1, 1}};
    struct sizes sizes = sizes_of(&question);

    *total = sizes.total_weights;
    *active = sizes.active_weights;
}
