/* Turns an input into a request, by walking the schema. A new request needs nothing here. */
#pragma once

#include "tests/fuzz/peer.h"

/*
 * `body` is the number of a field of Request. Returns NULL if that is no body, and otherwise a
 * request for frame_message_free().
 */
Phlwire__Request *compose_request(struct peer *peer, unsigned body, struct input *input);

/* A message of any other type, likewise. */
ProtobufCMessage *compose_any(struct peer *peer, const ProtobufCMessageDescriptor *type,
                              struct input *input);

/*
 * A file, an offset plus one, a size and flags. They replace the kernel and empty arguments of the
 * submit that follows.
 */
Phlwire__Request *compose_transfer(struct peer *peer, struct input *input);

/* Appends the ring's form of a request. False if it has none, or no room or credit for that. */
bool compose_record(struct peer *peer, const Phlwire__Request *request);
