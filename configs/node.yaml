# vtbundle serve configs/node.yaml
# The values below are the defaults, but for spool and destination, which must be given.

spool: ~/.local/state/vtbundle/spool  # holds patients' images until their results are delivered

listen:
  ae_title: VTBUNDLE
  host: 127.0.0.1     # any other address needs callers
  port: 11112
  callers: []         # such as [{ae_title: PACS, host: 10.1.2.3}, {ae_title: MR1, host: 10.1.4.0/24}]
  # tls: {certificate: node.pem, key: node.key, authority: ca.pem}  # with authority, callers need one too

destination:          # by C-STORE
  ae_title: ORTHANC
  host: 127.0.0.1
  port: 4242
  # url: https://pacs.example/dicom-web  # by STOW-RS, in place of those three
  # tls: {authority: ca.pem, certificate: node.pem, key: node.key}

bundle: vocal_tract   # or the absolute path of a bundle's folder
results: [presentation_state, report, capture, cine]

quiet_s: 2            # a series is complete this long after its last image, once its sender has hung up
stalled_s: 60         # or this long after it, if the sender has not
keep_s: 600           # images stay this long after delivery, so that a late one can join them
retry_s: 30           # the longest pause between tries while the destination is down

limits:
  image_mb: 1024
  series_images: 20000
  series: 1000        # in the spool
  spool_gb: 50
  associations: 10
