/* What every reader of XML needs of expat. */
#pragma once

#include "base/text/str.h"

#include <expat.h>

/* The value of @name among the attributes that a start handler is given, or NULL. */
const char *xml_attribute(const char **attributes, const char *name);

/* Feeds all of @text, which is under 2 GiB, to @parser. False if it is malformed or stopped. */
bool xml_parse(XML_Parser parser, struct str text);

/* Where and why xml_parse() failed. */
unsigned long xml_error_line(XML_Parser parser);
const char *xml_error_text(XML_Parser parser);
