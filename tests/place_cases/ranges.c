#include <nvtx3/nvToolsExt.h>

int main(void)
{
    nvtxDomainHandle_t own = nvtxDomainCreateA("own"), library = nvtxDomainCreateA("CCCL");
    nvtxEventAttributes_t registered = {NVTX_VERSION, sizeof registered, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    registered.message.registered = nvtxDomainRegisterStringA(own, "registered");
    int unmatched = nvtxRangePop();
    nvtxRangePushA("left open");
    nvtxRangeId_t started = nvtxRangeStartA("started");
    nvtxRangePushW(L"wide \u00e9");
    nvtxDomainRangePushEx(own, &registered);
    nvtxDomainRangePushEx(library, &registered);
    nvtxRangePop();
    nvtxDomainRangePop(library);
    nvtxRangeEnd(started);
    nvtxDomainRangePop(own);
    return unmatched >= 0;
}
