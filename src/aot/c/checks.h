#pragma once

#include "tensors.h"

/* The checks of one launch, and the facts that choose its variant. */

static inline int64_t tw_first_byte(const tw_value* x) {
  return x->origin + (x->offset - x->behind) * tw_size_of(x->type);
}

static inline int64_t tw_last_byte(const tw_value* x) {
  return x->origin + x->end * tw_size_of(x->type) - 1;
}

/* Whether the two have no unit of so many bytes in common, since one lies before the other. */
static inline bool tw_lie_apart(const tw_value* a, const tw_value* b, int64_t unit) {
  return a->owner != b->owner || tw_is_empty(a) || tw_is_empty(b) ||
         tw_last_byte(a) / unit < tw_first_byte(b) / unit ||
         tw_last_byte(b) / unit < tw_first_byte(a) / unit;
}

/* How many bytes it spans in each period of `pitch` bytes. */
static inline int64_t tw_width_within(const tw_value* x, int64_t pitch) {
  int64_t width = tw_size_of(x->type);
  for (int axis = 0; axis < x->rank; ++axis) {
    const int64_t step = x->shape[axis] > 1 ? tw_distance(x, axis) * tw_size_of(x->type) : 0;
    width += step % pitch * (x->shape[axis] - 1);
  }
  return width;
}

/* Different columns of one matrix do not overlap, although neither lies before the other. */
static inline bool tw_may_overlap(const tw_value* a, const tw_value* b) {
  if (tw_lie_apart(a, b, 1)) return false;
  for (int axis = 0; axis < a->rank && !a->has_texels && !b->has_texels; ++axis) {
    if (a->shape[axis] <= 1 || a->strides[axis] == 0) continue;
    const int64_t pitch = tw_distance(a, axis) * tw_size_of(a->type);
    const int64_t gap = ((tw_first_byte(b) - tw_first_byte(a)) % pitch + pitch) % pitch;
    if (tw_width_within(a, pitch) <= gap && gap + tw_width_within(b, pitch) <= pitch) return false;
  }
  return true;
}

static inline bool tw_may_overlap_itself(const tw_value* x) {
  for (int axis = 0; axis < x->rank && !tw_is_empty(x); ++axis) {
    int64_t reach = 0;
    for (int other = 0; other < x->rank; ++other) {
      if (other != axis && tw_distance(x, other) <= tw_distance(x, axis))
        reach += tw_distance(x, other) * (x->shape[other] - 1);
    }
    if (x->shape[axis] > 1 && tw_distance(x, axis) <= reach) return true;
  }
  return false;
}

static inline bool tw_are_one_view(const tw_value* a, const tw_value* b) {
  bool is_same = a->memory == b->memory && a->offset == b->offset;
  for (int axis = 0; is_same && axis < a->rank; ++axis)
    is_same = a->shape[axis] == b->shape[axis] &&
              (a->shape[axis] <= 1 || a->strides[axis] == b->strides[axis]);
  return is_same;
}

static inline tw_status tw_check_pair(const tw_session* s, const tw_kernel* k, const tw_value* v,
                                      int i, int j) {
  const tw_value* a = &v[i];
  const tw_value* b = &v[j];
  const bool is_written = k->parameters[i].is_written || k->parameters[j].is_written;
  const bool is_image = k->parameters[i].format->object != CL_MEM_OBJECT_BUFFER ||
                        k->parameters[j].format->object != CL_MEM_OBJECT_BUFFER;
  const bool memories_meet = a->origin < b->origin + b->bytes && b->origin < a->origin + a->bytes;
  const char rule = k->may_share[i][j];
  const char* problem = NULL;
  if (is_written && memories_meet && (is_image || a->memory != b->memory)) {
    problem = "are an image twice, or overlapping buffers, which OpenCL leaves undefined";
  } else if (rule == TW_NOTHING && tw_may_overlap(a, b)) {
    problem = "may overlap, and the kernel is not known to work in place. Copy one of them";
  } else if (rule == TW_ONE_VIEW && tw_may_overlap(a, b) && !tw_are_one_view(a, b)) {
    problem = "may overlap, and are not the same view. Copy one of them";
  }
  if (problem == NULL) return TW_OK;
  return tw_fail(s, TW_BAD_ARGUMENT, "\"%s\" and \"%s\" %s", k->parameters[j].name,
                 k->parameters[i].name, problem);
}

static inline tw_status tw_check_tensor(const tw_session* s, const tw_kernel* k, const tw_value* v,
                                        int i) {
  const tw_parameter* p = &k->parameters[i];
  TW_TRY(tw_check_shape(s, p, &v[i]));
  if (p->is_written && (v[i].flags & CL_MEM_READ_ONLY) != 0)
    return tw_refuse(s, p->name, "is written, but its memory is read-only");
  if (p->is_read && (v[i].flags & CL_MEM_WRITE_ONLY) != 0)
    return tw_refuse(s, p->name, "is read, but its memory is write-only");
  if (k->may_share[i][i] == TW_NOTHING && tw_may_overlap_itself(&v[i]))
    return tw_refuse(s, p->name, "is written, and its elements may overlap one another");
  for (int j = 0; j < i; ++j) {
    if (k->parameters[j].format != NULL && v[i].owner == v[j].owner)
      TW_TRY(tw_check_pair(s, k, v, i, j));
  }
  return TW_OK;
}

static inline tw_status tw_check_launch(const tw_session* s, const tw_kernel* k,
                                        const tw_value* v) {
  for (int i = 0; i < k->parameter_count; ++i) {
    if (k->parameters[i].format != NULL) TW_TRY(tw_check_tensor(s, k, v, i));
  }
  for (const tw_requirement* r = k->requirements; r->holds != NULL; ++r) {
    if (r->holds(v) != 0) continue;
    tw_fail(s, TW_BAD_ARGUMENT, "kernel \"%s\" fails the requirement %s", k->name, r->text);
    for (int i = 0; i < k->parameter_count; ++i) {
      if (k->parameters[i].format == NULL) continue;
      tw_explain(s, "; %s is ", k->parameters[i].name);
      tw_explain_shape(s, v[i].type, v[i].rank, v[i].shape);
    }
    return TW_BAD_ARGUMENT;
  }
  return TW_OK;
}

/* Counts the covered tiles, or else the groups that the kernel asks for. */
static inline tw_status tw_find_grid(const tw_session* s, const tw_kernel* k, const tw_value* v,
                                     int64_t grid[3]) {
  for (int i = 0; i < 3; ++i) {
    grid[i] = k->group_counts[i] != NULL ? k->group_counts[i](v) : 1;
    if (grid[i] < 0)
      return tw_fail(s, TW_BAD_ARGUMENT, "kernel \"%s\" cannot run %lld groups in dimension %d",
                     k->name, (long long)grid[i], i);
  }
  for (int axis = 0; k->covered >= 0 && axis < v[k->covered].rank; ++axis) {
    const tw_covered_axis* along = &k->cover[axis];
    int64_t tiles = tw_ceil_div(v[k->covered].shape[axis], along->tile);
    if (along->window >= 0) {
      const int64_t start = v[along->window].bits;
      const int64_t end = v[along->window + 1].bits;
      if (start < 0 || end < start || end > v[k->covered].shape[axis] ||
          v[along->window + 2].bits < 1)
        return tw_fail(s, TW_BAD_ARGUMENT,
                       "dimension %d of the window must lie in \"%s\", and have a positive step",
                       axis, k->parameters[k->covered].name);
      if (along->skips_tiles)
        tiles = start == end ? 0 : tw_ceil_div(end, along->tile) - start / along->tile;
    }
    grid[0] = tw_multiply_add(grid[0], tiles, 0);
  }
  return TW_OK;
}

static inline unsigned tw_layout_facts(const tw_value* x) {
  if (x->rank == 0 || x->has_texels) return TW_UNIT_STRIDE;
  const int last = x->rank - 1;
  if (x->shape[last] > 1 && x->strides[last] != 1) return 0;
  int64_t steps = x->offset | x->shape[last];
  for (int axis = 0; axis < last; ++axis) steps |= x->shape[axis] > 1 ? x->strides[axis] : 0;
  return steps >= 0 && steps % (16 / tw_size_of(x->type)) == 0 ? TW_UNIT_STRIDE | TW_ALIGNED
                                                               : TW_UNIT_STRIDE;
}

static inline bool tw_is_narrow(const tw_kernel* k, const tw_value* x, int64_t size_limit) {
  bool fits = x->end <= k->offset_limit;
  for (int axis = 0; axis < x->rank; ++axis)
    fits = fits && x->shape[axis] <= size_limit && tw_distance(x, axis) <= k->offset_limit;
  return fits;
}

/* Fills in the facts of each argument, and returns whether the index needs 64 bits. */
static inline bool tw_find_facts(const tw_kernel* k, const tw_value* v, const int64_t grid[3],
                                 unsigned char* facts) {
  bool is_wide = k->size_limit < 0;
  for (int i = 0; i < 3; ++i)
    is_wide = is_wide || grid[i] > (k->covered >= 0 ? k->offset_limit : k->size_limit);
  for (int i = 0; i < k->parameter_count; ++i) {
    const tw_parameter* p = &k->parameters[i];
    if (p->type == TW_INDEX)
      is_wide = is_wide || v[i].bits > k->size_limit || v[i].bits < -k->size_limit;
    facts[i] = 0;
    if (p->format == NULL) continue;
    bool is_disjoint = true;
    for (int j = 0; j < k->parameter_count; ++j) {
      if (j == i || k->parameters[j].format == NULL ||
          !(p->is_written || k->parameters[j].is_written))
        continue;
      is_disjoint = is_disjoint && tw_lie_apart(&v[i], &v[j], 4);
    }
    is_wide = is_wide || !tw_is_narrow(k, &v[i], k->size_limit);
    facts[i] = (unsigned char)(tw_layout_facts(&v[i]) | (is_disjoint ? TW_DISJOINT : 0U) |
                               (tw_is_narrow(k, &v[i], k->offset_limit) ? TW_NARROW : 0U));
  }
  return is_wide;
}

/* Whether a tuning file puts it in the class of these extents, each of which is a power of two. */
static inline bool tw_is_in_class(const tw_value* x, const int64_t* extents, unsigned facts) {
  for (int axis = 0; axis < x->rank; ++axis) {
    const int64_t extent = tw_extent(x->type, x->rank, x->shape, axis);
    if (extent > extents[axis] || (extents[axis] > 0 && extent <= extents[axis] / 2)) return false;
  }
  return x->rank == 0 || x->has_texels || tw_layout_facts(x) == facts;
}

static inline bool tw_is_dense_of(const tw_value* x, const int64_t* extents) {
  for (int axis = 0; axis < x->rank; ++axis) {
    if (tw_extent(x->type, x->rank, x->shape, axis) != extents[axis]) return false;
  }
  return tw_is_dense(x);
}
