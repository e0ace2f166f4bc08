# Pins, wrapped memory and tensors. The arguments after the name are the environment.
function(add_foreign_conformance name)
  add_driver_test(conformance.${name}.foreign LABEL conformance
                  COMMAND xfer_conformance pins wrapped_memory tensors ENV ${ARGN})
endfunction()

add_foreign_conformance(host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_OPENCL)
  add_foreign_conformance(opencl XFER_DEFAULT_DEVICE=opencl ${threads})
  add_foreign_conformance(opencl_nvidia ${layer} OPENCL_LAYER_MODE=nvidia)
  add_foreign_conformance(opencl_integrated ${layer} OPENCL_LAYER_MODE=integrated)
  add_foreign_conformance(opencl_discrete.kernel ${layer} OPENCL_LAYER_MODE=discrete
                          XFER_STRATEGY=kernel)
endif()
if(XFER_HAVE_CUDA)
  add_foreign_conformance(fake_cuda ${fake})
  add_foreign_conformance(fake_cuda.kernel ${fake} XFER_STRATEGY=kernel)
  add_foreign_conformance(fake_cuda_old ${cuda} LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR}/old)
  add_foreign_conformance(fake_cuda_no_register ${fake} FAKE_CUDA_NO_REGISTER=1)
endif()
