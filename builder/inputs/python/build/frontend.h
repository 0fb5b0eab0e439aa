/* The Python program that calls a build backend's hooks (PEP 517 and PEP 660). */
#pragma once

/*
 * It runs in the project's folder. Its arguments are "ask" or "build", "wheel" or "editable", the
 * result's path, the backend and the backend's own folders. The result of asking is the further
 * requirements of the build, one to a line.
 */
extern const char python_frontend[];
