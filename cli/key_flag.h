/* The value of --key: a PEM file, env:NAME for PEM in a variable, exec:PROGRAM, or keyless. */
#pragma once

#include "cli/app.h"
#include "provenance/signing/key.h"

#define KEY_FLAG_FORMS "a key file, env:NAME, exec:PROGRAM or keyless"
#define PASSPHRASE_VARIABLE "IMGBUILD_KEY_PASSPHRASE"

/*
 * Start @out as `AUTO(key) key = { 0 };`, before any thread. A passphrase comes from the
 * environment or the terminal. Secrets are wiped from the environment, so load a key only once.
 * A NULL @flag leaves @out zeroed, unless a flag that needs --key keyless is given.
 */
MUST_CHECK bool key_flag_load_private(struct app *app, const char *flag, struct key *out,
				      struct error *err);
MUST_CHECK bool key_flag_load_public(struct app *app, const char *flag, struct key *out,
				     struct error *err);

/* From the environment, or else typed at the terminal: twice, if @is_new. */
MUST_CHECK bool key_flag_passphrase(struct arena *arena, const char *key_name, bool is_new,
				    char **out, struct error *err);
