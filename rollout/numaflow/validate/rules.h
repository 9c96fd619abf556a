/* This file has the parts that validators are made of. Internal to validation.
 *
 * The rules are safe on a value of any shape, but their messages make sense only for one that has
 * passed check_types(). */
#pragma once

#include "rollout/numaflow/validate/place.h"
#include "rollout/numaflow/validate/schema.h"

/* Whether Go can decode the value into `type`, a name from schema.h. */
bool check_types(const struct place *place, const char *type);

/* A Pipeline's vertex names, its edges, and the shape that they form. */
void check_graph(const struct place *spec);

/* What a Pipeline's vertex has in common with a MonoVertex's spec: source, UDF, sink, extra
 * containers, update strategy and cron scaling. */
void check_workload(const struct place *workload);

/* `scale.cron`, if there is one. */
void check_cron(const struct place *scale);

/* An object of a known type, within those around it. Lists are passed over. */
struct frame {
    const struct place *place;
    const struct object_type *type;
    const struct frame *parent; /* NULL at the root */
};

/* What was probably meant by a member that the frame's type lacks, as a new message; or NULL. */
char *guess_field(const struct frame *frame, const struct place *member);

/* These note what Numaflow takes in an object of the frame's type, and its pods then die of. */
void check_connector(const struct frame *frame);
void check_pod_part(const struct frame *frame);

/* For their tables, which are sorted by type. */
struct type_rule {
    const char *type;
    void (*check)(const struct frame *frame);
};
void apply_type_rule(const struct frame *frame, const struct type_rule *rules, size_t count);

/* Notes a slip for each of the other arguments that is absent or empty in `object`. */
#define need_members(object, ...) need_member_list(object, JSON_PATH(__VA_ARGS__))
void need_member_list(const struct place *object, const char *const *keys);

/* Likewise unless it has one of them; and for a whole number that is out of range. */
#define need_one_of(object, ...) need_one_of_list(object, JSON_PATH(__VA_ARGS__))
void need_one_of_list(const struct place *object, const char *const *keys);
void need_range(const struct place *number, int64_t least, int64_t most);
