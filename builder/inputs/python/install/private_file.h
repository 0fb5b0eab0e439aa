/* Taking a command's one result out of the sandbox, without capturing the whole tree. */
#pragma once

#include "base/memory/buf.h"
#include "sandbox/sandbox.h"

/* Streams and empties the regular file at @path. Links resolve inside the sandbox. */
MUST_CHECK bool private_file_take(const struct sandbox *sandbox, const char *path,
				  uint64_t max_size, struct sink sink, struct error *err);
