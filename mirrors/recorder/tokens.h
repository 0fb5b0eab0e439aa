/* Keeping credentials out of a lock and its folder, which are committed and published. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

/* The name of a parameter in @url that carries a token or a signature, or NULL. */
const char *token_parameter(struct arena *arena, struct str url);

/* True if @text has one of @secrets in it. One too short to be told from chance is passed over. */
bool holds_secret(struct str text, const struct strings *secrets);

/* True if @text has a signed URL in it, or is what a token endpoint answers. */
bool holds_token(struct str text);
