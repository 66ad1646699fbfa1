/* The library's constants as tables and JSON spell them. One that is too new is "unknown". */
#pragma once

const char *name_of_state(int state);
const char *name_of_phase(int phase);
const char *name_of_priority(int priority);
const char *name_of_kind(unsigned kind);
const char *name_of_stand(unsigned stand);
const char *name_of_blocker(unsigned by);
const char *name_of_right(unsigned right);
const char *name_of_field_type(unsigned type);
