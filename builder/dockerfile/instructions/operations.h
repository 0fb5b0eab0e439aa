/* The operations that a Dockerfile's stages are made of. Each has a `struct line` as its config. */
#pragma once

#include "builder/dockerfile/instructions/evaluation.h"

#define TRIGGER_PREFIX "ONBUILD " /* of the origins of what a trigger makes */

/* For the FROM line: after the base, it takes over its variables and carries out its ONBUILD. */
extern const struct operation_type stage_start_operation;
/* For the FROM line too, as the last operation: it completes the config and the inventory. */
extern const struct operation_type stage_finish_operation;

const struct operation_type *instruction_operation(enum keyword keyword);
/* The config of such an operation; NULL for any other. */
const struct line *operation_line(const struct operation *operation);

/* Refuses what it can without the base image. Fails with FAULT_INPUT, and names no line. */
MUST_CHECK bool instruction_check(const struct document *document,
				  const struct instruction *instruction, struct error *err);
/* The stages and images that it takes files from, as it names them. */
struct strings instruction_sources(struct arena *arena, const struct instruction *instruction);
/* Its whole text if it may download, and otherwise NULL. */
const char *instruction_recorded_as(struct arena *arena, const struct instruction *instruction);
