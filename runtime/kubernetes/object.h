/* What all Kubernetes objects share: their names and their metadata. */
#pragma once

#include "base/json/json.h"

/* @text made into an RFC 1123 label, which suits an object of any kind and a label's value. */
const char *kubernetes_name_from(struct arena *arena, const char *text);

/* Both fail with FAULT_USAGE. A namespace's name is a label; most others may also hold dots. */
MUST_CHECK bool kubernetes_check_label(const char *what, const char *name, struct error *err);
MUST_CHECK bool kubernetes_check_name(const char *what, const char *name, struct error *err);

/* An object that so far has a type, a name and our labels. @namespace may be NULL. */
cJSON *kubernetes_object(const char *api_version, const char *kind, const char *name,
			 const char *namespace);
/* The labels of the objects called @name. */
cJSON *kubernetes_labels(const char *name);
