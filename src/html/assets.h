// The files of html/page, which the build embeds: see cmake/Embed.cmake.
#pragma once

extern const char html_style[], html_script[];
