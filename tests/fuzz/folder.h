/* Folders of which the names or the list of files are read. */
#pragma once

#include "base/buffer.h"

void feed_folder(struct slice input);
