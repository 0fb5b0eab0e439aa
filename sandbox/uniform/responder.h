/*
 * Answers, in the kernel's place, the system calls that would tell one host from another: the
 * order of a folder, and uname. It is no defence, since the command learns nothing that it could
 * not read in /proc. See seccomp_unotify(2).
 */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

#include <pthread.h>
#include <stdatomic.h>

/* The filter that hands those calls over, to be loaded with a listener. */
MUST_CHECK bool responder_compile(struct arena *arena, struct str *out, struct error *err);

/* Start it as `AUTO(responder) responder = { 0 };`. */
struct responder {
	bool is_running;
	pthread_t thread;
	int listener, stop;
	atomic_int denial; /* why a process was out of reach, so that the kernel answered it */
	atomic_bool has_seen_link; /* a call to make a hard link, which the kernel carries out */
};

/* Takes over @listener, and answers on a thread of its own until it is released. */
MUST_CHECK bool responder_start(struct responder *responder, int listener, struct error *err);
bool responder_has_answered_all(const struct responder *responder);
void responder_release(struct responder *responder);
