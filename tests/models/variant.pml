/* One compiled model serves all its variants: $VARIANT picks one, and 0 is the code as it is. */
byte variant;

inline read_variant()
{
    c_code { now.variant = getenv("VARIANT") ? atoi(getenv("VARIANT")) : 0; }
}

/*
 * A store and a later load of the same thread. Unless the store is sequentially consistent, it may
 * wait in a store buffer until after the load.
 */
#define STORE_THEN_LOAD(buffered, store, load) \
    if                                         \
    :: store; load                             \
    :: buffered -> load; store                 \
    fi
