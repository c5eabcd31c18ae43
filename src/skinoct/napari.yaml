name: skinoct
display_name: skinoct
contributions:
  commands:
    - id: skinoct.reader
      python_name: skinoct.napari_reader:reader_for
      title: Open an OCT scan of skin, or a skinoct results folder
  readers:
    - command: skinoct.reader
      accepts_directories: true
      filename_patterns:
        ["*.dcm", "*.dicom", "*.oct", "*.tif", "*.tiff", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.mat", "*.nii",
         "*.nii.gz", "*.nrrd", "*.nhdr", "*.npy"]
