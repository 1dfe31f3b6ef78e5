#include "predict/model/passes.h"

#include <math.h>

enum { ACTIVATION_BYTES = 2, PLAIN_BITS = 16 };

/* A pass as it is added up. The rates are what the device and the link really deliver. */
struct tally {
    const struct question *question;
    const struct constants *is;
    const struct sizes *sizes;
    double bytes_s, flops_s, narrow_flops_s, attention_flops_s, unpacked_s, link_bytes_s;
    double parts[PART_COUNT], reading, computing, idling; /* in seconds */
};

static struct tally tally_new(const struct question *question, const struct sizes *sizes)
{
    const struct constants *is = &question->calibration.constants;
    double flops = 1e12 * question->device.tflops;

    return (struct tally){question,
                          is,
                          sizes,
                          .bytes_s = 1e9 * question->device.bandwidth_gb_s * is->bandwidth_share,
                          .flops_s = flops * is->compute_share,
                          .narrow_flops_s = flops * is->compute_share * sizes->narrow_speedup,
                          .attention_flops_s = flops * is->attention_share,
                          .unpacked_s = flops / is->unpack_ops,
                          .link_bytes_s = 1e9 * question->link.bandwidth_gb_s * is->link_share};
}

/* Two kinds of work overlap, but not perfectly: the root of their cubes rounds the corner of the
 * roofline. */
static double overlapped(double first, double second)
{
    return cbrt(first * first * first + second * second * second);
}

/* Each is charged in proportion to its cube. */
static void add_products(struct tally *tally, double reading, double computing)
{
    double both = overlapped(reading, computing);

    if (both > 0) {
        double share = reading / both * (reading / both) * (reading / both);

        tally->parts[PART_WEIGHTS] += both * fmin(1, share);
        tally->parts[PART_COMPUTE] += both * fmax(0, 1 - share);
    }
    tally->reading += reading;
    tally->computing += computing;
}

/* For one token. */
static double multiplying(const struct tally *tally, struct weights weights)
{
    return 2 * ((weights.count - weights.narrow) / tally->flops_s +
                weights.narrow / tally->narrow_flops_s);
}

/* The experts' worth of weights that the busiest rank reads in each layer. Whole experts fall on
 * the ranks by chance, and all wait for the one that got most. */
static double busiest_experts(const struct tally *tally, double tokens)
{
    const struct architecture *model = &tally->question->model;
    double ranks = tally->sizes->expert_ranks, evenness = tally->is->expert_evenness;

    if (tally->sizes->layout.expert == 1)
        return experts_hit(model, evenness, tokens) / ranks;

    double hit = experts_hit(model, evenness, tokens * tally->sizes->layout.data);
    double mean = hit / ranks, variance = mean * (1 - 1 / ranks) * (1 - hit / model->experts);
    return fmin(fmin(hit, model->experts / ranks),
                fmax(1, mean + sqrt(fmax(0, variance) * log(ranks))));
}

/* Only the `sampled` tokens go through the output head. A `share` of the layers drafts. */
static void add_weights(struct tally *tally, double tokens, double sampled, double wasted,
                        double share)
{
    const struct sizes *sizes = tally->sizes;
    const struct architecture *model = &tally->question->model;
    double experts = share * busiest_experts(tally, tokens);
    double routed = share * tokens * model->active_experts / sizes->layout.tensor;
    double bytes = share * sizes->body.bytes + sizes->head.bytes +
                   experts * sizes->expert.bytes * tally->is->expert_readings;
    double unpacking =
        share * sizes->body.unpacking + sizes->head.unpacking + experts * sizes->expert.unpacking;

    double on_average = share *
                        experts_hit(model, tally->is->expert_evenness,
                                    tokens * (sizes->layout.expert > 1 ? sizes->layout.data : 1)) /
                        sizes->expert_ranks;

    /* The mean rank draws the power, and it reads no expert twice. */
    tally->reading -=
        (experts * tally->is->expert_readings - on_average) * sizes->expert.bytes / tally->bytes_s;
    add_products(tally, bytes / tally->bytes_s,
                 share * tokens * multiplying(tally, sizes->body) +
                     sampled * multiplying(tally, sizes->head) +
                     (routed + wasted * experts) * multiplying(tally, sizes->expert) /
                         tally->is->expert_share +
                     unpacking / tally->unpacked_s);
}

/* Norms, residuals and conversions, which every tensor rank does whole. */
static void add_activations(struct tally *tally, double tokens)
{
    const struct architecture *model = &tally->question->model;
    double moving = tally->is->activation_passes * ACTIVATION_BYTES * model->hidden *
                    model->layers * tokens / tally->bytes_s;

    tally->parts[PART_COMPUTE] += moving;
    tally->reading += moving;
}

/* Without a switch, each link to another rank carries that rank's share there and back. */
static double exchange(const struct tally *tally, double ranks, double bytes)
{
    const struct link *link = &tally->question->link;
    double latencies = tally->is->sync_factor + tally->is->sync_growth * (log2(ranks) - 1);
    double factor = link->mesh_peers > 0 ? fmax(1, 2 * link->mesh_peers / ranks) : 1;

    return latencies * link->latency_us / 1e6 + factor * bytes / tally->link_bytes_s;
}

/* Two all-reduces in every layer; where replicas share experts, tokens go there and back; and each
 * stage hands on to the next. */
static void add_links(struct tally *tally, double tokens)
{
    const struct architecture *model = &tally->question->model;
    const struct device_layout *layout = &tally->sizes->layout;
    double bytes = ACTIVATION_BYTES * model->hidden * tokens, *seconds = &tally->parts[PART_LINK];

    if (layout->tensor > 1)
        *seconds +=
            (2 * model->layers - model->bare_layers) * exchange(tally, layout->tensor, bytes);
    if (layout->expert > layout->tensor)
        *seconds += 2 * tally->sizes->expert_layers *
                    exchange(tally, layout->expert, bytes * model->active_experts);
    *seconds +=
        (layout->pipeline - 1) * (tally->is->hop_factor * tally->question->link.latency_us / 1e6 +
                                  bytes / tally->link_bytes_s);
}

static double launching(const struct tally *tally)
{
    const struct constants *is = tally->is;
    const struct architecture *model = &tally->question->model;
    bool is_narrow = tally->sizes->body.narrow + tally->sizes->expert.narrow > 0;

    return (is->step_us + model->layers * (is->layer_us + is_narrow * is->narrow_us) +
            (model->kv_rank > 0) * (model->layers - model->linear_layers) * is->latent_us +
            tally->sizes->expert_layers *
                (is->expert_layer_us + model->active_experts * is->expert_us)) /
           1e6;
}

/* Kernels round a group of query heads up to a power of two. */
static double cache_readings(const struct tally *tally)
{
    const struct constants *is = tally->is;
    double narrow = tally->question->engine.cache_bits < PLAIN_BITS ? is->narrow_readings : 1;

    if (tally->question->model.kv_rank > 0)
        return narrow * is->latent_readings;
    if (tally->sizes->is_unfused)
        return tally->sizes->group;
    return narrow *
           fmax(1, is->group_base + is->group_step * exp2(ceil(log2(tally->sizes->group))));
}

/* The operations for one entry in a layer that sees all, over those in a sliding one. */
static double full_work(const struct architecture *model)
{
    return model->full_head_size > 0 ? model->full_head_size / model->head_size : 1;
}

static void add_attention(struct tally *tally, double users, double context)
{
    const struct architecture *model = &tally->question->model;
    const struct sizes *sizes = tally->sizes;
    double chosen = model->indexer_top > 0 ? fmin(context, model->indexer_top) : context;
    double full = users * sizes->full_layers * chosen / model->cache_ratio;
    double sliding = users * sizes->window_layers * window_entries(model, context);
    double scored = (full * full_work(model) + sliding) * sizes->heads *
                    (1 + tally->question->demand.draft_tokens);
    double reading = (full * sizes->full_bytes + sliding * sizes->window_bytes) / tally->bytes_s;
    double states = tally->is->state_readings * users * sizes->state_bytes / tally->bytes_s;
    double computing =
        model->kv_rank > 0
            ? 2 * (2 * model->kv_rank + model->rope_size) * scored / tally->flops_s
            : 2 * (model->head_size + model->value_size) * scored / tally->attention_flops_s;
    double read_again = reading * cache_readings(tally);

    tally->parts[PART_KV] +=
        states + (model->kv_rank > 0 ? read_again + computing
                                     : sqrt(read_again * read_again + computing * computing));
    tally->reading += reading + states;
    tally->computing += computing;
}

/* An indexer scores every cached token and sorts out the best, once there are too many to keep. */
static void add_indexing(struct tally *tally, double users, double tokens, double context)
{
    const struct architecture *model = &tally->question->model;
    double entries = tally->sizes->full_layers * context / model->index_ratio;
    double reading = users * entries * tally->sizes->index_bytes / tally->bytes_s;

    tally->parts[PART_KV] += reading;
    tally->reading += reading;
    if (model->indexer_top == 0 || context <= model->indexer_top)
        return;

    double scoring = 2 * model->indexer_heads * model->indexer_size * tokens * entries /
                     tally->attention_flops_s;

    tally->parts[PART_KV] += scoring;
    tally->computing += scoring;
    tally->parts[PART_OVERHEAD] += tally->sizes->full_layers * tally->is->indexer_us / 1e6;
}

/* As multi-token prediction and EAGLE do it: one layer and the output head for each token. */
static void add_drafting(struct tally *tally, double users)
{
    double drafts = tally->question->demand.draft_tokens, layers = tally->question->model.layers;
    struct tally draft = tally_new(tally->question, tally->sizes);

    add_weights(&draft, users, users, 0, 1 / layers);
    add_products(tally, drafts * draft.reading, drafts * draft.computing);
    tally->parts[PART_OVERHEAD] += drafts * launching(tally) / layers;
}

double fresh_tokens(const struct demand *demand)
{
    return fmax(1, demand->input_tokens * (1 - demand->cache_hit_pct / 100));
}

/* The mean, over the fresh tokens of a prompt, of the earlier ones that each sees, up to `most`. */
static double mean_seen(const struct demand *demand, double most)
{
    double end = fmax(1, demand->input_tokens), fresh = fresh_tokens(demand), start = end - fresh;
    double from = fmin(start, most), until = fmin(end, most);

    return ((until - from) * (from + until) / 2 + (fresh - (until - from)) * until) / fresh;
}

static void add_prompts(struct tally *tally, double tokens)
{
    const struct architecture *model = &tally->question->model;
    const struct demand *demand = &tally->question->demand;
    const struct sizes *sizes = tally->sizes;
    double all = mean_seen(demand, INFINITY);
    double chosen =
        model->indexer_top > 0 && !sizes->is_unfused ? mean_seen(demand, model->indexer_top) : all;
    double pooled = model->sliding_ratio > 0 ? all / model->sliding_ratio : 0;
    double seen = sizes->full_layers * full_work(model) * chosen / model->cache_ratio +
                  sizes->window_layers * (mean_seen(demand, model->sliding_window) + pooled);
    double indexed = sizes->full_layers * all / model->index_ratio;
    double recurrence = 3 * sizes->state_bytes / tally->question->engine.state_bytes;
    double attending = 2 * tokens *
                       (seen * sizes->heads * (model->head_size + model->value_size) +
                        indexed * model->indexer_heads * model->indexer_size + recurrence) /
                       tally->attention_flops_s *
                       (sizes->is_unfused ? tally->is->unfused_factor : 1);

    tally->parts[PART_COMPUTE] += attending;
    tally->computing += attending;
}

/* The host prepares the next step while the device works. A step with a prompt has no captured
 * graph, so the host launches each of its kernels. */
static void add_host(struct tally *tally, struct batch batch)
{
    const struct architecture *model = &tally->question->model;
    double eager = (model->layers + tally->sizes->expert_layers) * tally->is->eager_us +
                   model->linear_layers * tally->is->scan_us;
    double host = (batch.users * tally->is->host_us + (batch.prompt_tokens > 0) * eager) / 1e6;
    double device = 0;

    for (int part = 0; part < PART_COUNT; part++)
        device += tally->parts[part];
    tally->idling = fmax(0, overlapped(device, host) - device);
    tally->parts[PART_OVERHEAD] += tally->idling;
}

double idle_watts(const struct question *question)
{
    return question->device.watts * question->calibration.constants.power_idle;
}

/* The tally is over all stages, and a device works for `busy` of that time. Power rises with the
 * use of memory and of arithmetic, and bends towards the cap. */
static struct pass pass_of(const struct tally *tally, double factor, double busy)
{
    const struct constants *is = tally->is;
    struct pass pass = {0};

    for (int part = 0; part < PART_COUNT; part++)
        pass.total += pass.parts[part] = factor * tally->parts[part];

    double scale = factor * busy / pass.total;
    double used = is->power_memory * fmin(1, scale * tally->reading * is->bandwidth_share) +
                  is->power_compute * fmin(1, scale * tally->computing);
    double idle = factor * tally->idling / pass.total;
    double base = fmin(is->power_cap, idle * is->power_idle + (1 - idle) * is->power_floor);
    double span = is->power_cap - base;

    pass.joules = pass.total * tally->question->device.watts *
                  (base + (span > 0 ? span * tanh(used / span) : 0));
    return pass;
}

static struct tally tally_of(const struct question *question, const struct sizes *sizes,
                             struct batch batch)
{
    const struct demand *demand = &question->demand;
    struct tally tally = tally_new(question, sizes);
    double context = demand->input_tokens + demand->output_tokens / 2;
    double generated = batch.users * (1 + demand->draft_tokens);
    double tokens = generated + batch.prompt_tokens;

    add_weights(&tally, tokens, generated, batch.prompt_tokens > 0 ? tally.is->expert_tile : 0, 1);
    add_activations(&tally, tokens);
    add_links(&tally, tokens);
    if (batch.users > 0) {
        add_attention(&tally, batch.users, context);
        add_indexing(&tally, batch.users, generated, context);
    }
    if (batch.users > 0 && demand->draft_tokens > 0)
        add_drafting(&tally, batch.users);
    if (batch.prompt_tokens > 0)
        add_prompts(&tally, batch.prompt_tokens);
    tally.parts[PART_OVERHEAD] +=
        launching(&tally) + fmax(0, batch.users - 1) * tally.is->sequence_us / 1e6;
    add_host(&tally, batch);
    return tally;
}

/* The stages work on a prompt's successive chunks at once, after the first has reached the last. */
static double stages_at_work(const struct question *question, double stages)
{
    double chunks = fmax(1, fresh_tokens(&question->demand) / question->engine.chunk_tokens);

    return chunks * stages / (chunks + stages - 1);
}

/* Where stages work on different users at once, each has a share of the batch. */
struct pass pass_of_batch(const struct question *question, const struct sizes *sizes,
                          struct batch batch)
{
    double stages = sizes->layout.pipeline;
    double sequences = batch.users + batch.prompt_tokens / fresh_tokens(&question->demand);
    double shares = question->engine.overlaps_stages > 0 ? fmax(1, fmin(sequences, stages)) : 1;

    if (batch.prompt_tokens > 0)
        shares = fmax(shares, stages_at_work(question, stages));

    struct tally tally = tally_of(
        question, sizes, (struct batch){batch.users / shares, batch.prompt_tokens / shares});

    return pass_of(&tally, 1, shares / stages);
}

struct pass pass_of_prompt(const struct question *question, const struct sizes *sizes)
{
    if (question->demand.input_tokens == 0)
        return pass_of_batch(question, sizes, (struct batch){.users = 1});

    double fresh = fresh_tokens(&question->demand), stages = sizes->layout.pipeline;
    double tokens = fmin(fresh, question->engine.chunk_tokens), chunks = fresh / tokens;
    double at_work = stages_at_work(question, stages);
    struct tally tally = tally_of(question, sizes, (struct batch){.prompt_tokens = tokens});

    return pass_of(&tally, chunks / at_work, at_work / stages);
}

double request_seconds(const struct question *question)
{
    const struct constants *is = &question->calibration.constants;

    return question->demand.input_tokens > 0
               ? is->request_ms / 1e3 + question->demand.input_tokens * is->tokenize_us / 1e6
               : 0;
}
