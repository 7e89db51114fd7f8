// How cuwhy asks the injected library for a capture, through the program's environment, and how it answers.
#pragma once

#define ORDER_PATH "CUWHY_CAPTURE_PATH"           // of the file to write
#define ORDER_MAX_BYTES "CUWHY_CAPTURE_MAX_BYTES" // of memory
#define ORDER_INDEX "CUWHY_CAPTURE_INDEX"

// A kernel must meet each of these that is not empty.
#define ORDER_GLOB "CUWHY_CAPTURE_GLOB"
#define ORDER_STABLE_NAME "CUWHY_CAPTURE_STABLE_NAME"
#define ORDER_MANGLED_NAME "CUWHY_CAPTURE_MANGLED_NAME"
#define ORDER_CUBIN_HASH "CUWHY_CAPTURE_CUBIN_HASH"

// The process that creates this file takes the capture. It ends by writing ANSWER_SAVED there, or why it refused.
#define ORDER_ANSWER "CUWHY_CAPTURE_ANSWER"
#define ANSWER_SAVED "saved"

#define REFUSAL_CLOSED "it is NVIDIA's closed code (%s); choose another with --kernel"
