/* The engine name that the mock gives, and by which a probe knows that figures are simulated. */
#pragma once

#define MOCK_ENGINE "tokdyno-mock"
