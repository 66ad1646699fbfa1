/* What a good, failed or canceled epoch does to each mode of access: the table in docs/model.md. */
#pragma once

#include "daemon/runtime/value/buffer.h"

/* What the state of the epoch means for this mode. Sets the buffer's state. */
MUST_USE struct error *epoch_judge(struct buffer *buffer);

struct error *epoch_state(const struct buffer *buffer, size_t ticket);

/* Sets the state of the epoch behind one ticket of a granted writer. NULL is good. */
void epoch_mark(struct buffer *buffer, size_t ticket, struct error *error);

void epoch_heal(struct buffer *buffer);

/* Whether a held buffer that is given up in good order heals its epoch. */
bool epoch_is_healed_by(const struct buffer *buffer);
